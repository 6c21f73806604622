// SPDX-License-Identifier: MIT
/* Heaps by name: dmemctl get and dmemctl rm. */
#include "named.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "block.h"
#include "command.h"
#include "fail.h"
#include "parse.h"
#include "text.h"

#define UP_TO_USED (~0ULL)

static const struct command_option get_options[] = {
	{ 'x', "hex", NULL, "print a hex dump" },
	{ 's', "offset", "SIZE", "start this far into the heap" },
	{ 'n', "length", "SIZE", "read this much, not up to the end of the used part" },
	{ 0 },
};

static const struct command_option rm_options[] = {
	{ 'f', "force", NULL, "ignore names that no heap has" },
	{ 0 },
};

void check_name(const char *name)
{
	if (!*name)
		fail("a name cannot be empty");
	if (strlen(name) > DHEAP_NAME_MAX)
		fail("the name is too long: it has %zu bytes, and the most is %d", strlen(name),
		     DHEAP_NAME_MAX);
}

D_HEAP_POINTER open_named(const char *name, u32 flags)
{
	D_HEAP_POINTER heap;
	dstatus_t status;

	check_name(name);
	open_device();
	status = DOpenHeap(name, flags, &heap);
	if (DSTATUS_IS_ERR(status))
		fail("cannot open %s: %s%s", quote(name).text, explain(status),
		     status == DEPRESSURE_PERMISSION_DENIED ? " by the heap's mode" : "");
	return heap;
}

/* One read, so that no write is seen in part. A @length of UP_TO_USED is replaced. */
static dstatus_t read_range(D_HEAP_POINTER heap, const dh_heap_stat_t *stat, u64 offset,
			    u64 *length, void **data)
{
	if (*length == UP_TO_USED)
		*length = stat->used > offset ? stat->used - offset : 0;
	if (offset > stat->capacity || *length > stat->capacity - offset)
		return DEPRESSURE_OUT_OF_RANGE;
	*data = *length < SIZE_MAX ? malloc(*length + 1) : NULL;
	return *data ? DReadHeap(heap, offset, *data, *length) : DEPRESSURE_OUT_OF_MEMORY;
}

static int run_get(void)
{
	u64 offset = 0, length = UP_TO_USED;
	const char *argument, *name;
	dh_heap_stat_t stat = { 0 };
	D_HEAP_POINTER heap;
	void *data = NULL;
	dstatus_t status;
	bool hex = false;
	int letter;

	while ((letter = next_option(&argument))) {
		if (letter == 's')
			offset = parse_size(argument, "--offset");
		else if (letter == 'n')
			length = parse_size(argument, "--length");
		else
			hex = true;
	}
	name = operands(1, 1)[0];

	heap = open_named(name, DHEAP_READ_ONLY);
	status = DStatHeap(heap, &stat, sizeof(stat));
	if (DSTATUS_IS_OK(status))
		status = read_range(heap, &stat, offset, &length, &data);
	DCloseHeap(heap);
	close_device();
	if (status == DEPRESSURE_OUT_OF_RANGE)
		fail("cannot read %s up to byte %llu: its capacity is %s", quote(name).text,
		     offset + length, count_text(stat.capacity, "byte").text);
	if (DSTATUS_IS_ERR(status))
		fail("cannot read %s: %s", quote(name).text, explain(status));

	if (hex)
		hex_dump(data, length, offset);
	else
		fwrite(data, 1, length, stdout);
	free(data);
	return EXIT_SUCCESS;
}

static int run_rm(void)
{
	int result = EXIT_SUCCESS;
	const char *argument;
	bool force = false;
	char **names;

	while (next_option(&argument))
		force = true;
	names = operands(1, INT_MAX);
	open_device();
	for (; *names; names++) {
		dstatus_t status;

		status = **names ? DUnlinkHeap(*names) : DEPRESSURE_NOT_FOUND;
		if (DSTATUS_IS_OK(status) || (force && status == DEPRESSURE_NOT_FOUND))
			continue;
		complain("cannot remove %s: %s", quote(*names).text,
			 status == DEPRESSURE_PERMISSION_DENIED ? "only its owner or root may" :
								  explain(status));
		result = EXIT_TROUBLE;
	}
	return result;
}

const struct command get_command = {
	.name = "get",
	.operands = "NAME",
	.summary = "copy a shared heap to standard output",
	.options = get_options,
	.examples = " dmemctl get model >model.bin\n"
		    " dmemctl get model --hex --offset 4K --length 64\n",
	.run = run_get,
};

const struct command rm_command = {
	.name = "rm",
	.operands = "NAME...",
	.summary = "remove a heap's name; the heap goes with its last holder",
	.options = rm_options,
	.examples = " dmemctl rm model\n"
		    " dmemctl rm --force -- -odd-name $'two\\x0alines'\n",
	.run = run_rm,
};
