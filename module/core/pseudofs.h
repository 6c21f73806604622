/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_PSEUDOFS_H
#define DMEMORY_CORE_PSEUDOFS_H

#include <linux/fs.h>

#include "core/heap.h"

/* Keeps the file system mounted, and the module loaded. */
int dm_pseudofs_pin(void);
void dm_pseudofs_unpin(void);

/*
 * These need heap->data_lock for writing.
 *
 * Opening gives the heap an inode if it has none. Detaching takes that away,
 * unless the heap is exported or a pipe or a device still has one of its pages,
 * and returns whether the heap is now without one.
 */
struct file *dm_pseudofs_open(struct dm_heap *heap, int flags, const struct file_operations *fops);
bool dm_pseudofs_detach(struct dm_heap *heap);

/* Whether a heap has an inode that has outlived its exported files. */
static inline bool dm_pseudofs_may_detach(const struct dm_heap *heap)
{
	return READ_ONCE(heap->inode) && !READ_ONCE(heap->exports);
}

/* dm_pseudofs_detach(), if the lock can be had at once. The caller has a reference. */
void dm_pseudofs_try_detach(struct dm_heap *heap);

#endif
