// SPDX-License-Identifier: GPL-2.0-only
/* From a DEAD heap to free room. */
#include "core/io.h"
#include "core/pseudofs.h"
#include "core/reclaim.h"
#include "core/state.h"

/* No call is left, so the lock's holder is hashing, moving or reclaiming the heap. */
static bool lock_data(struct dm_heap *heap, bool may_wait)
{
	if (!may_wait || current->flags & PF_KTHREAD)
		return down_write_trylock(&heap->data_lock);
	return !down_write_killable(&heap->data_lock);
}

void dm_reclaim(struct dm_heap *heap, bool may_wait)
{
	if (atomic_read(&heap->calls) >= DM_CALLS_ONE) {
		/* An inode holds the module, which a heap that only lingers must not. */
		if (!READ_ONCE(heap->holders))
			dm_pseudofs_try_detach(heap);
		return;
	}
	if (!heap->store->ops->release || !lock_data(heap, may_wait))
		return;
	if (heap->header) {
		dm_io_set_used(heap, 0);
		if (!heap->inode || dm_pseudofs_detach(heap))
			heap->store->ops->release(heap);
	}
	up_write(&heap->data_lock);
}

void dm_reclaim_and_put(struct dm_heap *heap)
{
	if (!heap)
		return;
	dm_reclaim(heap, true);
	dm_heap_put(heap);
}

void dm_reclaim_all(void)
{
	dm_heaps_stop_expiring();
	for (;;) {
		struct dm_heap *heap;

		dm_lock();
		heap = dm_heap_after_locked(0);
		if (heap && !dm_heap_is_gone_locked(heap))
			dm_heap_change_locked(heap, DM_CLOSED);
		if (heap)
			dm_heap_get(heap);
		dm_unlock();
		if (!heap)
			return;
		dm_reclaim_and_put(heap);
		cond_resched();
	}
}
