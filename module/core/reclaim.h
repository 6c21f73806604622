/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_RECLAIM_H
#define DMEMORY_CORE_RECLAIM_H

#include "core/heap.h"

/*
 * Gives a DEAD heap's room back, unless a call is still inside it or a pipe or a
 * device has one of its pages. Anybody with a reference may call it at any time:
 * a heap that lives loses at most an inode that it does not need, and LHGC comes
 * back for what could not be done.
 *
 * With @may_wait it waits for another task that is doing the same, so that the room
 * is there when it returns. A kernel thread never waits.
 */
void dm_reclaim(struct dm_heap *heap, bool may_wait);

/* The same, waiting, and then drops the caller's reference. Takes NULL too. */
void dm_reclaim_and_put(struct dm_heap *heap);

/* Ends a call that dm_heap_enter() began. May sleep. */
static inline void dm_heap_leave(struct dm_heap *heap)
{
	if (unlikely(atomic_sub_return(DM_CALLS_ONE, &heap->calls) < DM_CALLS_ONE))
		dm_reclaim_and_put(heap);
}

/* Frees the heaps that are left at unload, which nobody holds. */
void dm_reclaim_all(void);

#endif
