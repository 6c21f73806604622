// SPDX-License-Identifier: MIT
/* dmemctl put */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/text.h"
#include "commands/command.h"
#include "input/device.h"
#include "input/open_heap.h"
#include "input/parse.h"

static const struct command_option options[] = {
	{ 'm', "mode", "MODE", "who may open it, as for a file (default 600)" },
	{ 'l', "linger", "TIME", "how long it stays with no holder (default forever)" },
	{ 'r', "replace", NULL, "take the name from the heap that has it, atomically" },
	{ 'c', "capacity", "SIZE", "make the heap this large (default: as the input)" },
	{ 's', "source", "LABEL", "the heap's label (default dmemctl)" },
	{ 0 },
};

struct request {
	const char *name;
	const char *source;
	u64 capacity;
	u64 linger_ms;
	u32 mode;
	u32 flags;
};

struct input {
	char *data;
	size_t size;
};

static struct request read_request(void)
{
	struct request request = {
		.source = "dmemctl",
		.linger_ms = DHEAP_LINGER_FOREVER,
		.mode = 0600,
	};
	const char *argument;
	int letter;

	while ((letter = next_option(&argument))) {
		if (letter == 'm') {
			request.mode = parse_mode(argument, "--mode");
		} else if (letter == 'l') {
			request.linger_ms = parse_duration(argument, "--linger");
		} else if (letter == 'c') {
			request.capacity = parse_size(argument, "--capacity");
			if (!request.capacity)
				fail("--capacity must be at least 1");
		} else if (letter == 's') {
			request.source = argument;
		} else {
			request.flags = DHEAP_REPLACE;
		}
	}
	request.name = operands(1, 1)[0];
	check_name(request.name);
	if (!*request.source)
		fail("--source cannot be empty");
	if (!request.linger_ms)
		fail("--linger must be more than 0, or the heap would end with this command");
	return request;
}

/* Stops as soon as it has more than @limit bytes, so that endless input is refused. */
static struct input read_input(u64 limit)
{
	struct input input = { 0 };
	size_t room = 0;
	ssize_t count;

	do {
		if (input.size == room) {
			u64 wanted = room ? 2ULL * room : 65536;

			room = wanted > limit ? limit + 1 : wanted;
			input.data = must(room > input.size ? realloc(input.data, room) : NULL);
		}
		count = read(STDIN_FILENO, input.data + input.size, room - input.size);
		if (count < 0)
			fail("cannot read standard input: %m");
		input.size += count;
	} while (count && input.size <= limit);
	return input;
}

static _Noreturn void fail_for_room(const struct request *request)
{
	struct dmemory_stats stats = read_stats();
	u64 free_room = run_capacity(&stats, stats.free_slots);
	const char *note = request->flags ? "\nTo replace a heap takes room for both." : "";

	if (request->capacity > free_room)
		fail("cannot put %s: no room for %s; the free slots hold %s%s",
		     quote(request->name).text, size_text(request->capacity).text,
		     size_text(free_room).text, note);
	if (request->capacity <= stats.largest_capacity ||
	    (geteuid() && stats.user_quota_pct < 100))
		fail("cannot put %s: no room for %s within your quota, %u%% of the slots%s",
		     quote(request->name).text, size_text(request->capacity).text,
		     stats.user_quota_pct, note);
	fail("cannot put %s: no room for %s; exported heaps leave no hole above %s%s",
	     quote(request->name).text, size_text(request->capacity).text,
	     size_text(stats.largest_capacity).text, note);
}

/* The heap gets its name last, so nobody sees it in part. The pin keeps LHGC off till then. */
static dstatus_t publish(const struct request *request, const struct input *input)
{
	D_HEAP_POINTER heap;
	dstatus_t status = DCreateHeapEx(request->source, request->capacity, DHEAP_PINNED, &heap);

	if (DSTATUS_IS_ERR(status))
		return status;
	status = DWriteHeap(heap, 0, input->data, input->size);
	if (DSTATUS_IS_OK(status))
		status = DShareHeap(heap, request->name, request->mode, request->linger_ms,
				    request->flags);
	DPinHeap(heap, false);
	DCloseHeap(heap);
	return status;
}

static int run_put(void)
{
	struct request request = read_request();
	struct dmemory_stats stats = read_stats();
	u64 most = run_capacity(&stats, stats.total_slots);
	struct escaped name = quote(request.name);
	struct input input;
	dstatus_t status;

	if (request.capacity > most)
		fail("cannot put %s: --capacity is more than the block holds, %s (%llu bytes)",
		     name.text, size_text(most).text, most);
	input = read_input(request.capacity ? request.capacity : most);
	if (request.capacity && input.size > request.capacity)
		fail("cannot put %s: the input is larger than --capacity, %s", name.text,
		     count_text(request.capacity, "byte").text);
	if (input.size > most)
		fail("cannot put %s: the input is more than the block holds, %s (%llu bytes)\n"
		     "For a larger block, load the module with a larger size_mb.",
		     name.text, size_text(most).text, most);
	/* To the library, a capacity of 0 means the default. */
	if (!request.capacity)
		request.capacity = input.size ? input.size : 1;

	status = publish(&request, &input);
	free(input.data);
	if (status == DEPRESSURE_NO_FREE_HEAPS)
		fail_for_room(&request);
	if (status == DEPRESSURE_ALREADY_EXISTS)
		fail("cannot put %s: the name is taken\nUse --replace to take it over.", name.text);
	if (status == DEPRESSURE_PERMISSION_DENIED)
		fail("cannot replace %s: only its owner or root may", name.text);
	if (DSTATUS_IS_ERR(status))
		fail("cannot put %s: %s", name.text, explain(status));
	return EXIT_SUCCESS;
}

const struct command put_command = {
	.name = "put",
	.operands = "NAME",
	.summary = "copy standard input into a new shared heap",
	.options = options,
	.examples = " dmemctl put model --mode 644 <model.bin\n"
		    " date | dmemctl put heartbeat --replace --linger 30s\n"
		    " dmemctl put scratch --capacity 1.5M </dev/null\n",
	.run = run_put,
};
