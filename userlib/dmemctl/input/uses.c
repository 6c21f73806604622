// SPDX-License-Identifier: MIT
/* What processes have open or mapped, from /proc. */
#include "input/uses.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "input/mounts.h"

#define EXPORTED_FILE "/dmemory:"
#define NO_FILE "anon_inode:"

struct walk {
	void (*visit)(const struct use *use, void *context);
	void *context;
	pid_t pid;
};

static void report(const struct walk *walk, enum use_kind kind, dev_t device, u64 number)
{
	walk->visit(&(struct use){ walk->pid, kind, device, number }, walk->context);
}

/* Returns the id of the heap that /proc shows under this name, or 0. */
static u64 exported_id(const char *name)
{
	if (strncmp(name, EXPORTED_FILE, strlen(EXPORTED_FILE)) != 0)
		return 0;
	return strtoull(name + strlen(EXPORTED_FILE), NULL, 10);
}

static void read_descriptor(const struct walk *walk, int folder, const char *fd)
{
	char name[64] = "";
	struct stat file;

	if (readlinkat(folder, fd, name, sizeof(name) - 1) < 0)
		return;
	if (exported_id(name)) {
		report(walk, USE_DESCRIPTOR, 0, exported_id(name));
	} else if (!strncmp(name, NO_FILE, strlen(NO_FILE)) && strstr(name, "dmemory")) {
		report(walk, USE_WATCH, 0, 0);
	} else if (*name == '/' && stat_cached(folder, fd, &file)) {
		if (S_ISCHR(file.st_mode))
			report(walk, USE_DEVICE, file.st_rdev, 0);
		else if (S_ISREG(file.st_mode) && !major(file.st_dev))
			report(walk, USE_DESCRIPTOR, file.st_dev, file.st_ino);
	}
}

static void read_descriptors(const struct walk *walk)
{
	const struct dirent *entry;
	char path[32];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", walk->pid);
	fds = opendir(path);
	if (!fds)
		return;
	while ((entry = readdir(fds)))
		read_descriptor(walk, dirfd(fds), entry->d_name);
	closedir(fds);
}

/* @line is "START-END MODE OFFSET MAJOR:MINOR INODE   NAME". */
static void read_mapping(const struct walk *walk, char *line)
{
	dev_t device;
	u64 inode, id;

	for (int field = 0; field < 3; field++)
		strsep(&line, " ");
	if (!line)
		return;
	device = read_device_number(&line, 16);
	inode = strtoull(line, &line, 10);
	id = exported_id(line + strspn(line, " "));
	if (id)
		report(walk, USE_MAPPING, 0, id);
	else if (device && !major(device))
		report(walk, USE_MAPPING, device, inode);
}

static void read_mappings(const struct walk *walk)
{
	char path[32], *line = NULL;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", walk->pid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0)
		read_mapping(walk, line);
	free(line);
	fclose(maps);
}

void walk_processes(void (*visit)(pid_t pid, void *context), void *context)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	if (!processes)
		return;
	while ((entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			visit(pid, context);
	}
	closedir(processes);
}

static void read_process(pid_t pid, void *context)
{
	struct walk *walk = context;

	walk->pid = pid;
	read_descriptors(walk);
	read_mappings(walk);
}

void walk_uses(void (*visit)(const struct use *use, void *context), void *context)
{
	walk_processes(read_process, &(struct walk){ .visit = visit, .context = context });
}

bool uses_are_hidden(pid_t pid)
{
	char path[32], first;

	/* The same rule guards this link, the descriptors and the mappings. */
	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return readlink(path, &first, 1) < 0 && errno != ENOENT;
}
