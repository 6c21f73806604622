// SPDX-License-Identifier: GPL-2.0-only
/* Creating a heap, and making room for it. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cred.h>
#include <linux/printk.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <dmemory/ioctl.h>

#include "collect.h"
#include "create.h"
#include "hold.h"
#include "idle.h"
#include "lhgc.h"
#include "params.h"
#include "reclaim.h"
#include "reservation.h"
#include "stats.h"

/* Others can keep changing the block, so each step of a search has to end by count. */
#define WAITS_MAX 8
#define IDLE_ROUNDS_MAX 3
#define PASSES_AFTER_IDLE 3

/* A DHEAP_NOWAIT create that comes this long after the one before is no retry of it. */
#define RETRY_WITHIN (10 * HZ)

/* What one create has tried so far. */
struct search {
	struct dm_holder *holder;
	struct dm_reservation room;
	bool nowait;
	bool retried_dead;
	u32 orphans;
	u32 waits;
	u32 passes_left;
	u32 idle_rounds;
	u32 moves_met;
};

/* To give up after it has taken idle heaps would waste them. */
static bool may_wait(const struct search *search)
{
	return !search->nowait || search->room.took_idle;
}

/*
 * The holder's next try stands for the one that follows a compaction, so that
 * polling ends. A smaller create may count on that pass too, but leaves the ticket.
 */
static int compact_without_waiting_locked(struct dm_holder *holder, u32 slots)
{
	bool done = false;

	if (!holder->compaction || slots > holder->compaction_slots ||
	    time_is_before_jiffies(holder->refused_at + RETRY_WITHIN)) {
		holder->compaction = dm_lhgc_request_compaction_locked(slots);
		holder->compaction_slots = slots;
	} else {
		done = dm_lhgc_compaction_done(holder->compaction);
	}
	if (!done)
		holder->refused_at = jiffies;
	else if (slots == holder->compaction_slots)
		holder->compaction = 0;
	return done ? 0 : -EBUSY;
}

/* Lets go of the lock. */
static int compact_and_wait_locked(u32 slots) __must_hold(&dm_block.lock)
{
	u64 ticket = dm_lhgc_request_compaction_locked(slots);
	int err;

	spin_unlock(&dm_block.lock);
	err = dm_lhgc_await_compaction(ticket);
	spin_lock(&dm_block.lock);
	return err;
}

/* Lets go of the lock. */
static int compact_locked(struct search *search) __must_hold(&dm_block.lock)
{
	u32 slots = search->room.wanted;

	/*
	 * A free slot is out of reach only while a heap is being moved into it.
	 * This wait has no count, so that no create fails beside a free slot.
	 */
	if (slots == 1)
		return may_wait(search) ? compact_and_wait_locked(0) : -EBUSY;
	search->passes_left--;
	return may_wait(search) ? compact_and_wait_locked(slots) :
				  compact_without_waiting_locked(search->holder, slots);
}

/* Lets go of the lock. */
static int take_idle_locked(struct search *search) __must_hold(&dm_block.lock)
{
	int err = dm_idle_make_room_locked(&search->room);

	if (err == -EBUSY && search->moves_met++ < WAITS_MAX)
		return may_wait(search) ? compact_and_wait_locked(search->room.wanted) : -EBUSY;
	if (err) {
		search->idle_rounds = IDLE_ROUNDS_MAX;
	} else {
		search->idle_rounds++;
		search->passes_left = PASSES_AFTER_IDLE;
	}
	return 0;
}

/*
 * Takes one step towards room, the most harmless first. Returns 0 if the create
 * should look again. Lets go of the lock.
 */
static int make_room_locked(struct search *search) __must_hold(&dm_block.lock)
{
	struct dm_heap *orphan = dm_heap_first_orphan_locked();
	struct dmemory_collect_report unread = {};

	if (fatal_signal_pending(current))
		return -EINTR;
	if (orphan && search->orphans++ < dm_block.header->total_slots) {
		dm_collect_orphan_locked(orphan, &unread);
	} else if (!search->retried_dead) {
		search->retried_dead = true;
		dm_reclaim_retry_locked();
	} else if (search->waits < WAITS_MAX && dm_reclaim_wait_locked()) {
		search->waits++;
	} else if (search->passes_left && !dm_reservation_lack_locked(&search->room)) {
		return compact_locked(search);
	} else if (search->idle_rounds < IDLE_ROUNDS_MAX) {
		return take_idle_locked(search);
	} else {
		return dm_reservation_over_quota_locked(&search->room) ? -EDQUOT : -ENOSPC;
	}
	dm_block_relax_locked();
	return 0;
}

/* Lets go of the lock only if the heap does not fit at once. */
static int find_room_locked(struct dm_holder *holder, const struct dm_heap *heap, bool nowait,
			    u32 *slot) __must_hold(&dm_block.lock)
{
	struct search search = {
		.holder = holder,
		.room = { .owner = heap->owner, .wanted = heap->slots },
		.nowait = nowait,
		.passes_left = 1,
	};
	int err;

	do {
		err = dm_hold_check_limit_locked(holder);
		if (err)
			break;
		*slot = dm_runs_find(&dm_block.runs, heap->slots, READ_ONCE(dm_params.fit));
		if (*slot != DM_NO_SLOT && !dm_reservation_lack_locked(&search.room))
			break;
		err = make_room_locked(&search);
	} while (!err);
	dm_reservation_end_locked(&search.room);
	/* The create that was refused has got what it wanted. */
	if (!err && heap->slots >= holder->compaction_slots)
		holder->compaction = 0;
	return err;
}

static void report_refusal(const struct dm_heap *heap, int err)
{
	u32 free, largest;

	spin_lock(&dm_block.lock);
	dm_stats.creates_refused++;
	free = dm_block.header->free_slots;
	largest = dm_runs_largest(&dm_block.runs);
	spin_unlock(&dm_block.lock);
	pr_info_ratelimited("%s for %u slots for uid %u: %u slots free, largest run %u\n",
			    err == -EDQUOT ? "no quota" : "no room", heap->slots,
			    from_kuid(&init_user_ns, heap->owner->uid), free, largest);
}

static int place(struct dm_holder *holder, struct dm_heap *heap, struct dm_own_hold *own,
		 const char *source, bool nowait, struct dh_heap *handle)
{
	bool was_empty = false;
	u32 slot;
	int err;

	spin_lock(&dm_block.lock);
	err = find_room_locked(holder, heap, nowait, &slot);
	if (!err) {
		was_empty = dm_block_is_empty();
		dm_heap_place_locked(heap, slot, source);
		dm_hold_add_locked(holder, own, heap, handle);
	}
	spin_unlock(&dm_block.lock);

	if (was_empty)
		dm_lhgc_block_in_use();
	if (err == -ENOSPC || err == -EDQUOT)
		report_refusal(heap, err);
	return err;
}

int dm_create(struct dm_holder *holder, const char *source, u64 capacity, u32 flags,
	      struct dh_heap *handle)
{
	struct dm_owner *owner = holder->user;
	struct dm_own_hold *own;
	struct dm_heap *heap;
	int err;

	if (capacity > dm_slots_capacity(dm_block.header->total_slots))
		return -ERANGE;
	if (!uid_eq(owner->uid, current_fsuid()))
		owner = dm_owner_current();
	heap = owner ? dm_heap_alloc(owner, capacity ?: DHEAP_BLOCK_DATA_SIZE) : NULL;
	if (!heap)
		return -ENOMEM;
	heap->pinned = flags & DHEAP_PINNED;
	own = kzalloc(sizeof(*own), GFP_KERNEL_ACCOUNT);
	if (!own) {
		dm_heap_put(heap);
		return -ENOMEM;
	}
	err = place(holder, heap, own, source, flags & DHEAP_NOWAIT, handle);
	if (err) {
		kfree(own);
		dm_heap_put(heap);
	}
	return err;
}
