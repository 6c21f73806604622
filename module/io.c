// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading and writing a heap's bytes.
 *
 * The copies go through _copy_to_iter() and _copy_from_iter(). Unlike
 * copy_from_user(), these do not zero what they could not copy. They also leave
 * out the hardened-usercopy check, which for vmalloc memory takes a lock that
 * all heaps would share, only to learn that the range lies inside the block;
 * callers have checked that it lies inside the heap.
 */
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "io.h"

static noinline int between_chunks(void)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

int dm_io_probe(const char __user *buffer, size_t size)
{
	for (; size > DM_CHUNK_BYTES; size -= DM_CHUNK_BYTES, buffer += DM_CHUNK_BYTES) {
		if (fault_in_readable(buffer, DM_CHUNK_BYTES))
			return -EFAULT;
		if (between_chunks())
			return -EINTR;
	}
	return fault_in_readable(buffer, size) ? -EFAULT : 0;
}

static __always_inline int copy_chunks(void *data, struct iov_iter *iter, bool to_heap)
{
	for (;; data += DM_CHUNK_BYTES) {
		size_t size = min_t(size_t, iov_iter_count(iter), DM_CHUNK_BYTES);
		size_t done = to_heap ? _copy_from_iter(data, size, iter) :
					_copy_to_iter(data, size, iter);

		if (likely(!iov_iter_count(iter)))
			return 0;
		if (done < size)
			return -EFAULT;
		if (between_chunks())
			return -EINTR;
	}
}

int dm_io_read(struct dm_heap *heap, size_t offset, struct iov_iter *to)
{
	int err = down_read_killable(&heap->data_lock);

	if (err)
		return err;
	err = copy_chunks(dm_heap_data(heap) + offset, to, false);
	up_read(&heap->data_lock);
	return err;
}

static void extend_used(struct dm_heap *heap, size_t end)
{
	struct dh_heap_block *header = heap->header;

	heap->unhashed = true;
	if (end <= header->alloc_head)
		return;
	atomic64_add(end - header->alloc_head, &dm_block.used);
	WRITE_ONCE(header->alloc_head, end);
	WRITE_ONCE(header->size, end);
}

int dm_io_write(struct dm_heap *heap, size_t offset, struct iov_iter *from)
{
	size_t end = offset + iov_iter_count(from);
	int err = down_write_killable(&heap->data_lock);

	if (err)
		return err;
	/* A copy that faults may store more than it reports, so all of the range needs wiping. */
	heap->dirty = max(heap->dirty, end);
	err = copy_chunks(dm_heap_data(heap) + offset, from, true);
	end -= iov_iter_count(from);
	if (end > offset)
		extend_used(heap, end);
	up_write(&heap->data_lock);
	return err;
}

void dm_io_use_all(struct dm_heap *heap)
{
	lockdep_assert_held_write(&heap->data_lock);
	heap->dirty = PAGE_ALIGN(heap->capacity);
	extend_used(heap, heap->capacity);
}
