// SPDX-License-Identifier: MIT
/* dmemctl unload */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/text.h"
#include "commands/command.h"
#include "commands/kmod.h"
#include "input/device.h"
#include "input/id_lookup.h"

#define EXPORTED_FILE "/dmemory:"

struct census {
	u64 lingering;
	u64 dead;
};

static int count_heap(const struct dmemory_heap_info *heap, void *context)
{
	struct census *census = context;

	census->lingering += heap->state == DMEMORY_STATE_LINGERING;
	census->dead += heap->state == DMEMORY_STATE_DEAD;
	return 0;
}

/* Zeros if the device cannot be opened, which is no reason not to unload. */
static struct census take_census(void)
{
	struct census census = { 0 };

	dmemory_list(count_heap, &census);
	close_device();
	return census;
}

/* Says how the descriptors of a process use the module; NULL if they do not. */
static const char *use_by_descriptors(pid_t pid, dev_t device)
{
	const struct dirent *entry;
	const char *use = NULL;
	char path[32];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return NULL;
	while (!use && (entry = readdir(fds))) {
		char target[256] = "";
		struct stat file;

		/* By name first: a stat of each file could hang on a lost file server. */
		if (readlinkat(dirfd(fds), entry->d_name, target, sizeof(target) - 1) < 0 ||
		    !strstr(target, MODULE_NAME))
			continue;
		if (!strncmp(target, EXPORTED_FILE, strlen(EXPORTED_FILE)))
			use = "has a descriptor of a heap";
		else if (!fstatat(dirfd(fds), entry->d_name, &file, 0) && S_ISCHR(file.st_mode) &&
			 file.st_rdev == device)
			use = "has " DMEMORY_DEVICE " open";
	}
	closedir(fds);
	return use;
}

static const char *use_by_mappings(pid_t pid)
{
	char path[32], *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return NULL;
	while (!found && getline(&line, &size, maps) > 0)
		found = strstr(line, " " EXPORTED_FILE);
	free(line);
	fclose(maps);
	return found ? "has a heap mapped" : NULL;
}

/* Returns how many processes it named. */
static u64 name_users(void)
{
	DIR *processes = opendir("/proc");
	struct stat device = { 0 };
	const struct dirent *entry;
	u64 count = 0;

	if (!processes)
		return 0;
	stat(DMEMORY_DEVICE, &device);
	while ((entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		const char *use, *command;
		struct stat process;

		if (pid <= 0 || fstatat(dirfd(processes), entry->d_name, &process, 0))
			continue;
		use = use_by_descriptors(pid, device.st_rdev);
		if (!use)
			use = use_by_mappings(pid);
		if (!use)
			continue;
		command = process_name(pid);
		fprintf(stderr, "  pid %d (%s, user %s) %s\n", pid,
			escape(command ? command : "?").text,
			escape(user_name(process.st_uid)).text, use);
		count++;
	}
	closedir(processes);
	return count;
}

static void explain_use(const struct census *census)
{
	u64 users;

	complain("cannot unload dmemory: it is in use");
	users = name_users();
	if (census->dead)
		fprintf(stderr, "  a pipe or unfinished I/O still has pages of %s\n",
			count_text(census->dead, "dead heap").text);
	if (users || census->dead)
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
	struct census census = { 0 };
	int error = 0;

	operands(0, 0);
	module = module_named();
	if (module_is_loaded(module)) {
		census = take_census();
		error = remove_module(module);
	}
	kmod_module_unref(module);

	if (error == EWOULDBLOCK || error == EBUSY)
		explain_use(&census);
	else if (error == EPERM)
		complain("cannot unload dmemory: only root may (it needs CAP_SYS_MODULE)");
	else if (error)
		complain("cannot unload dmemory: %s", strerror(error));
	else if (census.lingering)
		complain("dropped %s", count_text(census.lingering, "lingering heap").text);
	return error ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command unload_command = {
	.name = "unload",
	.summary = "unload the module, and with it all lingering heaps",
	.examples = " dmemctl unload\n",
	.run = run_unload,
};
