/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_HOLD_H
#define DMEMORY_HOLD_H

#include <linux/err.h>

#include "heap.h"
#include "holder.h"

/**
 * struct dm_hold - one holder's claim on one heap
 * @generation: constant; shared only with its copies in other holders
 * @heap: NULL once LHGC has taken it. Changed under both spinlocks.
 * @holder: NULL in an inherited hold that has ended. Likewise.
 * @link: in heap->holds while it has a heap; under dm_block.lock
 * @collected: in holder->collected after that; likewise
 * @read_only: constant
 * @inherited: constant: in holder->inherited, and not in a struct dm_own_hold
 */
struct dm_hold {
	u64 generation;
	struct dm_heap *heap;
	struct dm_holder *holder;
	union {
		struct hlist_node link;
		struct list_head collected;
	};
	bool read_only;
	bool inherited;
};

struct dm_own_hold {
	struct rb_node node;
	struct dm_hold hold;
};

/* 0 if @holder may have one more hold. */
int dm_hold_check_limit_locked(const struct dm_holder *holder);

/* Makes @own a hold on @heap, under the block's latest id, and fills @handle. */
void dm_hold_add_locked(struct dm_holder *holder, struct dm_own_hold *own, struct dm_heap *heap,
			struct dh_heap *handle);

/* A hold whose heap is alive, or an ERR_PTR. */
struct dm_hold *dm_hold_find_locked(struct dm_holder *holder, u64 generation);

int dm_hold_close(struct dm_holder *holder, u64 generation);
int dm_hold_pin(struct dm_holder *holder, u64 generation, bool pinned);

/* Gives the new holder @copy a copy of each hold of @holder, at the caller's charge. */
int dm_holds_copy(struct dm_holder *copy, struct dm_holder *holder);

/* Ends every hold of a holder that no call can reach any more. */
void dm_holds_abandon(struct dm_holder *holder);

/* Tells the holds on a heap that LHGC took it. Lets go of the lock. */
void dm_holds_revoke_locked(struct dm_heap *heap);

/* False if the heap's holders are few enough to ask, and none is stopped. */
bool dm_holds_may_be_stopped_locked(const struct dm_heap *heap);

/* Needs either spinlock. */
struct dm_hold *dm_hold_lookup(struct dm_holder *holder, u64 generation);

/* Enters the heap behind a hold, for the caller to leave; or returns an ERR_PTR. */
static __always_inline struct dm_heap *dm_hold_enter(struct dm_holder *holder, u64 generation,
						     bool write)
{
	struct dm_hold **recent = &holder->recent[generation % DM_RECENT_HOLDS], *hold;
	struct dm_heap *heap;

	spin_lock(&holder->lock);
	if (unlikely(!*recent || (*recent)->generation != generation))
		*recent = dm_hold_lookup(holder, generation);
	hold = *recent;
	if (unlikely(!hold))
		heap = ERR_PTR(-ESTALE);
	else if (unlikely(write && hold->read_only))
		heap = ERR_PTR(-EACCES);
	else if (unlikely(!hold->heap || !dm_heap_enter(hold->heap)))
		heap = ERR_PTR(-EIDRM);
	else
		heap = hold->heap;
	spin_unlock(&holder->lock);
	return heap;
}

#endif
