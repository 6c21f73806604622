/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_PAGES_H
#define DMEMORY_PAGES_H

#include <linux/fs.h>

struct dm_heap;

/* Keeps the filesystem mounted, and the module loaded. */
int dm_pages_pin_fs(void);
void dm_pages_unpin_fs(void);

/*
 * These need heap->data_lock for writing.
 *
 * Opening gives the heap an inode if it has none. Detaching takes it away, and
 * is for a heap that has an inode and no exported file. It returns false, and
 * changes nothing, while a pipe or a device still has one of the pages.
 */
struct file *dm_pages_open(struct dm_heap *heap, int flags, const struct file_operations *fops);
bool dm_pages_detach(struct dm_heap *heap);

#endif
