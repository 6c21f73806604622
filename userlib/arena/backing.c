// SPDX-License-Identifier: MIT
/*
 * What lies behind a mapping, from /proc/self/smaps. SEEK_DATA would be exact,
 * but it needs a descriptor, and to close one drops the program's locks on the file.
 */
#include "backing.h"

#include <libgen.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

struct mapping {
	uintptr_t start;
	uintptr_t end;
	dev_t device;
	ino_t inode;
	char *path;
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* False unless @line is "start-end permissions offset major:minor inode path". */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	unsigned int major, minor;
	unsigned long long inode;
	unsigned long start, end;
	int length = 0;

	/* NOLINTNEXTLINE(cert-err34-c): the kernel prints these numbers from the same types */
	if (sscanf(line, "%lx-%lx %*s %*x %x:%x %llu %n", &start, &end, &major, &minor, &inode,
		   &length) != 5)
		return false;
	line[strcspn(line, "\n")] = '\0';
	*mapping = (struct mapping){ start, end, makedev(major, minor), inode, line + length };
	return true;
}

/* Anonymous memory, and the files that the kernel keeps on mounts of its own. */
static bool is_nameless_memory(const struct mapping *mapping)
{
	const char *path = mapping->path;

	return !major(mapping->device) &&
	       (!mapping->inode || starts_with(path, "/memfd:") || starts_with(path, "/SYSV") ||
		starts_with(path, "/dev/zero (deleted)") || starts_with(path, "[anon_shmem:") ||
		starts_with(path, "/dmemory:"));
}

static uint32_t file_system_of(const char *path)
{
	struct statfs system;

	return statfs(path, &system) ? 0 : (uint32_t)system.f_type;
}

/* Others, such as FUSE and network file systems, may report no blocks for a file with data. */
static bool counts_blocks(uint32_t type)
{
	return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
	       type == F2FS_SUPER_MAGIC || type == OVERLAYFS_SUPER_MAGIC;
}

static bool has_nothing_on_disk(const struct mapping *mapping)
{
	struct stat file;
	char *folder;

	if (is_nameless_memory(mapping))
		return true;
	if (!stat(mapping->path, &file) && file.st_ino == mapping->inode) {
		uint32_t type = file_system_of(mapping->path);

		return S_ISREG(file.st_mode) &&
		       (type == TMPFS_MAGIC || (counts_blocks(type) && !file.st_blocks));
	}
	if (!strstr(mapping->path, " (deleted)"))
		return false;
	folder = dirname(mapping->path);
	return !stat(folder, &file) && file.st_dev == mapping->device &&
	       file_system_of(folder) == TMPFS_MAGIC;
}

/* Of hugetlbfs, devices and heaps in the block, mincore() sees only what this process has touched. */
static bool is_outside_page_cache(const char *flags)
{
	return strstr(flags, " ht") || strstr(flags, " pf") || strstr(flags, " mm");
}

static bool holes_until(FILE *smaps, char **line, uintptr_t next, uintptr_t end)
{
	struct mapping mapping = { 0 };
	bool inside = false;
	size_t size = 0;

	while (getline(line, &size, smaps) > 0) {
		if (parse_mapping(*line, &mapping)) {
			inside = mapping.end > next;
			if (inside && (mapping.start > next || !has_nothing_on_disk(&mapping)))
				return false;
		} else if (inside && starts_with(*line, "Swap:")) {
			if (strtoull(*line + strlen("Swap:"), NULL, 10))
				return false;
		} else if (inside && starts_with(*line, "VmFlags:")) {
			if (is_outside_page_cache(*line))
				return false;
			next = mapping.end;
			if (next >= end)
				return true;
		}
	}
	return false;
}

bool darena__absent_pages_are_holes(const void *start, const void *end)
{
	/* With "c", reading the stream is no cancellation point. */
	FILE *smaps = fopen("/proc/self/smaps", "rce");
	char *line = NULL;
	bool holes;

	if (!smaps)
		return false;
	holes = holes_until(smaps, &line, (uintptr_t)start, (uintptr_t)end);
	free(line);
	fclose(smaps);
	return holes;
}
