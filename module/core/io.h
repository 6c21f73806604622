/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_IO_H
#define DMEMORY_CORE_IO_H

#include <linux/uaccess.h>
#include <linux/uio.h>

#include "core/heap.h"

/* Lets others run, between two pieces of a long copy. Fails if the caller has been killed. */
int dm_io_pause(void);

/* Makes sure that a whole buffer can be read, before any of it is copied. */
int dm_io_probe(const char __user *buffer, size_t size);

/* Sets the end of the furthest write. Needs data_lock for writing. */
static inline void dm_io_set_used(struct dm_heap *heap, u64 end)
{
	struct dh_heap_block *header = heap->header;

	atomic64_add(end - header->alloc_head, &heap->store->used);
	WRITE_ONCE(header->alloc_head, end);
	WRITE_ONCE(header->size, end);
}

/*
 * These copy all of the iterator, or fail. The caller keeps the heap alive, and
 * has checked the range; a store whose heaps can shrink checks it again.
 */
static __always_inline int dm_io_read(struct dm_heap *heap, size_t offset, struct iov_iter *to)
{
	int err = down_read_killable(&heap->data_lock);

	if (err)
		return err;
	err = heap->store->ops->read(heap, offset, to);
	up_read(&heap->data_lock);
	return err;
}

static __always_inline int dm_io_write(struct dm_heap *heap, size_t offset, struct iov_iter *from)
{
	size_t end = offset + iov_iter_count(from);
	int err = down_write_killable(&heap->data_lock);

	if (err)
		return err;
	err = heap->store->ops->write(heap, offset, from);
	end -= iov_iter_count(from);
	if (end > offset) {
		heap->unhashed = true;
		if (end > heap->header->alloc_head)
			dm_io_set_used(heap, end);
	}
	up_write(&heap->data_lock);
	return err;
}

/* Counts the whole heap as written, for a writable export. Needs data_lock for writing. */
void dm_io_use_all(struct dm_heap *heap);

#endif
