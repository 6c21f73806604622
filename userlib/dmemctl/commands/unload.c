// SPDX-License-Identifier: MIT
/* dmemctl unload */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/fail.h"
#include "base/text.h"
#include "commands/command.h"
#include "commands/kmod.h"
#include "commands/module_users.h"
#include "input/device.h"

/* Empty if the device cannot be opened, which is no reason not to unload. */
static struct heap_list take_census(void)
{
	struct heap_list list = { 0 };
	int fd;

	if (DSTATUS_IS_OK(dmemory_fd(&fd)))
		list = read_heaps();
	close_device();
	return list;
}

static u64 count_heaps(const struct heap_list *list, u32 state)
{
	u64 count = 0;

	for (size_t i = 0; i < list->count; i++)
		count += list->heaps[i].state == state;
	return count;
}

static void explain_use(const struct heap_list *census)
{
	u64 users, dead = count_heaps(census, DMEMORY_STATE_DEAD);

	complain("cannot unload dmemory: it is in use");
	users = name_module_users(census);
	if (dead)
		fprintf(stderr, "  a pipe or unfinished I/O still has pages of %s\n",
			count_text(dead, "dead heap").text);
	if (users || dead)
		fputs("End these uses, then try again.\n", stderr);
	else
		fputs("No process in sight uses it. Look in other containers, for a descriptor in\n"
		      "flight on a socket, and for perf or bpftrace on its tracepoints.\n",
		      stderr);
}

static int remove_module(struct kmod_module *module)
{
	const char *command = kmod_module_get_remove_commands(module);

	if (!command)
		return -kmod_module_remove_module(module, 0);
	module_run(module, command, "remove");
	if (module_is_loaded(module))
		fail("the remove command for dmemory in modprobe.d did not unload it");
	return 0;
}

static int run_unload(void)
{
	struct kmod_module *module;
	struct heap_list census = { 0 };
	u64 lingering;
	int error = 0;

	operands(0, 0);
	module = module_named();
	if (module_is_loaded(module)) {
		census = take_census();
		error = remove_module(module);
	}
	kmod_module_unref(module);
	lingering = count_heaps(&census, DMEMORY_STATE_LINGERING);

	if (error == EWOULDBLOCK || error == EBUSY)
		explain_use(&census);
	else if (error == EPERM)
		complain("cannot unload dmemory: only root may (it needs CAP_SYS_MODULE)");
	else if (error)
		complain("cannot unload dmemory: %s", strerror(error));
	else if (lingering)
		complain("dropped %s", count_text(lingering, "lingering heap").text);
	free(census.heaps);
	return error ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command unload_command = {
	.name = "unload",
	.summary = "unload the module, and with it all lingering heaps",
	.examples = " dmemctl unload\n",
	.run = run_unload,
};
