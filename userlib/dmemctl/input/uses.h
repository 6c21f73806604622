/* SPDX-License-Identifier: MIT */
/* What processes have open or mapped, as far as /proc shows it to the caller. */
#ifndef DMEMCTL_USES_H
#define DMEMCTL_USES_H

#include <dmemory.h>
#include <stdbool.h>
#include <sys/types.h>

enum use_kind {
	USE_DESCRIPTOR,
	USE_MAPPING,
	USE_DEVICE,
	USE_WATCH,
};

/**
 * struct use - a descriptor or mapping that may be the module's
 * @pid: the process that has it
 * @kind: which it is
 * @device: 0 for an exported heap; a file's st_dev; for USE_DEVICE, its st_rdev
 * @number: the heap's id, or the file's inode
 *
 * Files of all file systems without a disk are reported, not only dmemory's.
 */
struct use {
	pid_t pid;
	enum use_kind kind;
	dev_t device;
	u64 number;
};

/**
 * walk_processes() - visit every process
 * @visit: called for each
 * @context: passed to @visit
 */
void walk_processes(void (*visit)(pid_t pid, void *context), void *context);

/**
 * walk_uses() - visit every use, process by process, descriptors before mappings
 * @visit: called for each
 * @context: passed to @visit
 */
void walk_uses(void (*visit)(const struct use *use, void *context), void *context);

/**
 * uses_are_hidden() - ask whether walk_uses() would miss a living process's uses
 * @pid: the process
 *
 * Return: true if the caller may not look into it.
 */
bool uses_are_hidden(pid_t pid);

#endif
