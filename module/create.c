// SPDX-License-Identifier: GPL-2.0-only
/* Creating a heap, and making room for it. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/printk.h>
#include <linux/sched/signal.h>
#include <dmemory/ioctl.h>

#include "collect.h"
#include "compact.h"
#include "create.h"
#include "hold.h"
#include "lhgc.h"
#include "owner.h"
#include "params.h"
#include "reclaim.h"
#include "stats.h"

/* Others may close heaps for ever, so waiting for their slots has to end. */
#define WAITS_MAX 8

/* What one create has tried so far. */
struct search {
	const struct dm_heap *heap;
	bool nowait;
	bool retried_dead;
	bool compacted;
	bool idle_would_do;
	unsigned int waits;
	struct dmemory_collect_report taken;
};

/* Slots that must be freed, wherever they lie. */
static u32 shortfall_locked(const struct dm_heap *heap)
{
	u32 free = dm_block.header->free_slots;

	return max(max(heap->slots, free) - free,
		   dm_owner_over_quota_locked(heap->owner, heap->slots));
}

/* The owner's longest idle heap after @heap, or its longest if that is NULL. */
static struct dm_heap *next_idle_locked(struct dm_owner *owner, struct dm_heap *heap)
{
	unsigned int idle_scans = READ_ONCE(dm_params.idle_scans);

	if (!idle_scans || READ_ONCE(dm_params.idle_policy) == DMEMORY_IDLE_NEVER)
		return NULL;
	heap = list_prepare_entry(heap, &owner->ageing, link);
	list_for_each_entry_continue(heap, &owner->ageing, link) {
		/* This one was used too lately to be idle, and so were all after it. */
		if (dm_timed_scans - heap->used_scan < idle_scans)
			break;
		if (dm_heap_is_idle_locked(heap))
			return heap;
	}
	return NULL;
}

static bool has_idle_slots_locked(struct dm_owner *owner, u32 wanted)
{
	struct dm_heap *heap = NULL;
	u32 slots = 0;

	while (slots < wanted && (heap = next_idle_locked(owner, heap)))
		slots += heap->slots;
	return slots >= wanted;
}

/* Whether free slots and the owner's idle heaps form a run long enough. Lets go of the lock. */
static bool has_idle_run_locked(const struct dm_heap *wanted) __must_hold(&dm_block.lock)
{
	u32 start = 0, slot = 0;
	struct dm_heap *heap;

	while ((heap = dm_block_heap_from_locked(slot))) {
		if (heap->slot - start >= wanted->slots)
			return true;
		slot = heap->slot + heap->slots;
		if (heap->owner != wanted->owner || !dm_heap_is_idle_locked(heap))
			start = slot;
		dm_block_relax_locked();
	}
	return dm_block.header->total_slots - start >= wanted->slots;
}

/* An idle heap may only be a quiet one, so none is taken for a create that would fail anyway. */
static bool take_idle_locked(struct search *search) __must_hold(&dm_block.lock)
{
	struct dm_owner *owner = search->heap->owner;
	struct dm_heap *idle = next_idle_locked(owner, NULL);

	if (!idle)
		return false;
	if (!search->idle_would_do) {
		search->idle_would_do = has_idle_slots_locked(owner,
							      shortfall_locked(search->heap)) &&
					(!search->compacted || has_idle_run_locked(search->heap));
		return search->idle_would_do;
	}
	dm_collect_idle_locked(idle, &search->taken);
	return true;
}

/* Lets go of the lock. */
static int compact_locked(struct search *search) __must_hold(&dm_block.lock)
{
	unsigned long ticket;
	int err;

	search->compacted = true;
	search->idle_would_do = false;
	if (!dm_compact_may_help_locked())
		return 0;
	spin_unlock(&dm_block.lock);
	ticket = dm_lhgc_request_compaction();
	err = search->nowait ? -EBUSY : dm_lhgc_await_compaction(ticket);
	spin_lock(&dm_block.lock);
	return err;
}

/*
 * Takes one step towards room, the most harmless first. Returns 0 if the create
 * should look again. Lets go of the lock.
 */
static int make_room_locked(struct search *search) __must_hold(&dm_block.lock)
{
	const struct dm_heap *heap = search->heap;
	struct dm_heap *orphan = dm_heap_first_orphan_locked();

	if (fatal_signal_pending(current))
		return -EINTR;
	if (orphan) {
		dm_collect_orphan_locked(orphan, &search->taken);
	} else if (!search->retried_dead) {
		search->retried_dead = true;
		dm_reclaim_retry_locked();
	} else if (search->waits < WAITS_MAX && dm_reclaim_wait_locked()) {
		search->waits++;
	} else if (!search->compacted && !shortfall_locked(heap)) {
		return compact_locked(search);
	} else if (!take_idle_locked(search)) {
		return dm_owner_over_quota_locked(heap->owner, heap->slots) ? -EDQUOT : -ENOSPC;
	}
	dm_block_relax_locked();
	return 0;
}

/* Lets go of the lock only if the heap does not fit at once. */
static int find_room_locked(struct dm_holder *holder, const struct dm_heap *heap, bool nowait,
			    u32 *slot) __must_hold(&dm_block.lock)
{
	struct search search = { .heap = heap, .nowait = nowait };
	int err;

	do {
		err = dm_hold_check_limit_locked(holder);
		if (err)
			break;
		*slot = dm_runs_find(&dm_block.runs, heap->slots, READ_ONCE(dm_params.fit));
		if (*slot != DM_NO_SLOT && !shortfall_locked(heap))
			break;
		err = make_room_locked(&search);
	} while (!err);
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
	struct dm_own_hold *own;
	struct dm_heap *heap;
	int err;

	if (capacity > dm_slots_capacity(dm_block.header->total_slots))
		return -ERANGE;
	heap = dm_heap_alloc(capacity ?: DHEAP_BLOCK_DATA_SIZE);
	if (!heap)
		return -ENOMEM;
	heap->pinned = flags & DHEAP_PINNED;
	own = dm_hold_alloc();
	if (!own) {
		dm_heap_put(heap);
		return -ENOMEM;
	}
	err = place(holder, heap, own, source, flags & DHEAP_NOWAIT, handle);
	if (err) {
		dm_hold_free(own);
		dm_heap_put(heap);
	}
	return err;
}
