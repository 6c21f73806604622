/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_IO_H
#define DMEMORY_IO_H

#include <linux/uaccess.h>
#include <linux/uio.h>

#include "heap.h"

/*
 * These copy all of the iterator, or fail. The caller has entered the heap and
 * checked the range.
 */
int dm_io_read(struct dm_heap *heap, size_t offset, struct iov_iter *to);
int dm_io_write(struct dm_heap *heap, size_t offset, struct iov_iter *from);

/* Makes sure that a whole buffer can be read, before any of it is copied. */
int dm_io_probe(const char __user *buffer, size_t size);

/* Counts the whole heap as written, mapped tail and all. Needs data_lock for writing. */
void dm_io_use_all(struct dm_heap *heap);

#endif
