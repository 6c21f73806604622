// SPDX-License-Identifier: MIT
/* dmemctl rm */
#include <limits.h>
#include <stdlib.h>

#include "base/fail.h"
#include "base/text.h"
#include "commands/command.h"
#include "input/device.h"

static const struct command_option options[] = {
	{ 'f', "force", NULL, "ignore names that no heap has" },
	{ 0 },
};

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

const struct command rm_command = {
	.name = "rm",
	.operands = "NAME...",
	.summary = "remove a heap's name; the heap goes with its last holder",
	.options = options,
	.examples = " dmemctl rm model\n"
		    " dmemctl rm --force -- -odd-name $'two\\x0alines'\n",
	.run = run_rm,
};
