// SPDX-License-Identifier: GPL-2.0-only
/* A heap's bytes, whatever its store. */
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "core/io.h"

int dm_io_pause(void)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

int dm_io_probe(const char __user *buffer, size_t size)
{
	for (; size > DM_CHUNK_BYTES; size -= DM_CHUNK_BYTES, buffer += DM_CHUNK_BYTES) {
		if (fault_in_readable(buffer, DM_CHUNK_BYTES))
			return -EFAULT;
		if (dm_io_pause())
			return -EINTR;
	}
	return fault_in_readable(buffer, size) ? -EFAULT : 0;
}

void dm_io_use_all(struct dm_heap *heap)
{
	lockdep_assert_held_write(&heap->data_lock);
	if (heap->store->ops->expose)
		heap->store->ops->expose(heap);
	heap->unhashed = true;
	dm_io_set_used(heap, heap->capacity);
}
