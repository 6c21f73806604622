/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_EXPORT_H
#define DMEMORY_EXPORT_H

#include <linux/types.h>

struct dm_heap;
struct dm_holder;
struct file;

/**
 * struct dm_export - an exported file, which holds its heap
 * @heap: constant
 * @pid: constant: the process that exported it
 * @link: in heap->export_files; under dm_block.lock
 */
struct dm_export {
	struct dm_heap *heap;
	struct pid *pid;
	struct list_head link;
};

/* A new file for a heap that the caller has entered, or an ERR_PTR. */
struct file *dm_export(struct dm_holder *holder, struct dm_heap *heap, bool writable);

/*
 * Takes the inode from a heap that has outlived its exported files, if it can
 * be done now. The caller has a reference. Lets go of the lock.
 */
void dm_export_retire_locked(struct dm_heap *heap);

#endif
