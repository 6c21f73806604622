/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_SIGNAL_H
#define DMEMORY_CORE_SIGNAL_H

#include "core/event.h"
#include "core/hold.h"

int dm_signal_watched(struct dm_holder *holder, u64 generation);

/* DSignalHeap(). A signal that nobody hears takes no lock but its own process's. */
static __always_inline int dm_signal(struct dm_holder *holder, u64 generation)
{
	struct dm_heap *heap;
	bool unwatched;

	spin_lock(&holder->lock);
	heap = dm_hold_heap(holder, generation, true);
	unwatched = !IS_ERR(heap) && dm_event_is_unwatched(heap) &&
		    atomic_read(&heap->calls) >= DM_CALLS_ONE;
	spin_unlock(&holder->lock);
	if (unwatched)
		return 0;
	return IS_ERR(heap) ? PTR_ERR(heap) : dm_signal_watched(holder, generation);
}

#endif
