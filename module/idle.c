// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which idle heaps a create may take. An idle heap may only be a quiet one, so
 * none is taken for a create that would fail anyway.
 */
#include "collect.h"
#include "heap.h"
#include "idle.h"
#include "owner.h"
#include "params.h"

/* Slots between two heaps that cannot move. Compaction joins the free ones among them. */
struct stretch {
	u32 start, end;
	u32 free;
	u32 idle;
};

static bool is_fixed(const struct dm_heap *heap)
{
	return heap->state == DM_HEAP_DEAD || READ_ONCE(heap->inode) ||
	       atomic_read(&heap->calls) >= 2 * DM_CALLS_ONE;
}

/* Of the stretches that could hold @wanted, the one that costs the fewest idle slots. */
static struct stretch best_stretch_locked(const struct dm_heap *wanted) __must_hold(&dm_block.lock)
{
	struct stretch best = {}, here = {};
	struct dm_heap *heap;

	do {
		u32 next;

		dm_block_relax_locked();
		heap = dm_block_heap_from_locked(here.end);
		next = heap ? heap->slot : dm_block.header->total_slots;
		here.free += find_next_bit(dm_block.runs.taken, next, here.end) - here.end;
		here.end = next;
		if (heap && !is_fixed(heap)) {
			if (heap->owner == wanted->owner && dm_heap_is_idle_locked(heap))
				here.idle += heap->slots;
			here.end += heap->slots;
			continue;
		}
		if (here.free + here.idle >= wanted->slots && (!best.end || here.free > best.free))
			best = here;
		if (heap)
			here = (struct stretch){ next + heap->slots, next + heap->slots };
	} while (heap);
	return best;
}

/* Moves @cursor past the owner's next idle heap, and returns that. Lets go of the lock. */
static struct dm_heap *next_idle_locked(struct dm_heap *cursor) __must_hold(&dm_block.lock)
{
	dm_block_relax_locked();
	while (!list_is_last(&cursor->link, &cursor->owner->ageing)) {
		struct dm_heap *heap = list_next_entry(cursor, link);

		/* This one was used too lately to be idle, and so were all after it. */
		if (dm_timed_scans - heap->used_scan < READ_ONCE(dm_params.idle_scans))
			break;
		list_move(&cursor->link, &heap->link);
		if (dm_heap_is_idle_locked(heap))
			return heap;
		/* Two cursors that took turns would pass each other for ever. */
		if (heap->state != DM_HEAP_DEAD)
			dm_block_relax_locked();
	}
	return NULL;
}

/* Counts, or takes, the longest idle heaps in @stretch until they have @slots. Returns theirs. */
static u32 gather_locked(struct dm_owner *owner, const struct stretch *stretch, u32 slots,
			 bool take) __must_hold(&dm_block.lock)
{
	struct dm_heap cursor = { .owner = owner, .state = DM_HEAP_DEAD }, *heap;
	struct dmemory_collect_report found = {};

	list_add(&cursor.link, &owner->ageing);
	while (found.slots < slots && (heap = next_idle_locked(&cursor))) {
		if (heap->slot < stretch->start || heap->slot >= stretch->end || is_fixed(heap))
			continue;
		if (take)
			dm_collect_idle_locked(heap, &found);
		else
			found.slots += heap->slots;
	}
	list_del(&cursor.link);
	return found.slots;
}

bool dm_idle_make_room_locked(const struct dm_heap *wanted, u32 *reserved)
	__must_hold(&dm_block.lock)
{
	struct stretch block = { .end = dm_block.header->total_slots }, stretch = block;
	struct dm_owner *owner = wanted->owner;
	u32 anywhere = dm_owner_over_quota_locked(owner, wanted->slots), inside = 0, more;

	/* A quota that was lowered below what the owner has only refuses. */
	if (anywhere > wanted->slots || !READ_ONCE(dm_params.idle_scans) ||
	    READ_ONCE(dm_params.idle_policy) == DMEMORY_IDLE_NEVER)
		return false;
	/* One slot may lie anywhere, which spares a leaking program the walk. */
	if (wanted->slots > 1 && dm_runs_largest(&dm_block.runs) < wanted->slots) {
		stretch = best_stretch_locked(wanted);
		inside = wanted->slots - min(stretch.free, wanted->slots);
	}
	more = max(inside, dm_block_shortfall_locked(wanted->slots, *reserved));
	/* What others have reserved and not yet freed is theirs to free. */
	more = min(more, wanted->slots);
	anywhere = max(anywhere, more);
	if (!anywhere || gather_locked(owner, &stretch, inside, false) < inside ||
	    gather_locked(owner, &block, anywhere, false) < anywhere)
		return false;

	/* Or else another user could snatch each slot, and so have every idle heap taken. */
	more = min(more, wanted->slots - *reserved);
	*reserved += more;
	dm_block.reserved += more;
	anywhere -= min(anywhere, gather_locked(owner, &stretch, inside, true));
	gather_locked(owner, &block, anywhere, true);
	return true;
}
