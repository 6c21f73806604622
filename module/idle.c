// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which idle heaps a create may take. An idle heap may only be a quiet one, so
 * none is taken for a create that would fail anyway.
 */
#include <linux/sched/signal.h>

#include "collect.h"
#include "heap.h"
#include "idle.h"
#include "params.h"
#include "reservation.h"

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

/* Of the stretches that could hold the new heap, the one that costs the fewest idle slots. */
static struct stretch best_stretch_locked(const struct dm_reservation *room)
	__must_hold(&dm_block.lock)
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
			if (heap->owner == room->owner && dm_heap_is_idle_locked(heap))
				here.idle += heap->slots;
			here.end += heap->slots;
			continue;
		}
		if (here.free + here.idle >= room->wanted && (!best.end || here.free > best.free))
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
static u32 gather_locked(struct dm_reservation *room, const struct stretch *stretch, u32 slots,
			 bool take) __must_hold(&dm_block.lock)
{
	struct dm_heap cursor = { .owner = room->owner, .state = DM_HEAP_DEAD }, *heap;
	struct dmemory_collect_report found = {};

	list_add(&cursor.link, &room->owner->ageing);
	while (found.slots < slots && (heap = next_idle_locked(&cursor)) &&
	       !fatal_signal_pending(current)) {
		if (heap->slot < stretch->start || heap->slot >= stretch->end || is_fixed(heap))
			continue;
		if (take)
			room->took_idle |= dm_collect_idle_locked(heap, room, &found);
		else
			found.slots += heap->slots;
	}
	list_del(&cursor.link);
	return found.slots;
}

static bool moved_since(u32 move_steps)
{
	return move_steps % 2 || move_steps != dm_block.move_steps;
}

int dm_idle_make_room_locked(struct dm_reservation *room) __must_hold(&dm_block.lock)
{
	struct stretch block = { .end = dm_block.header->total_slots }, stretch = block;
	u32 missing = dm_reservation_missing(room), inside = 0, counted, needed;
	/* One slot may lie anywhere, which spares a leaking program the walk. */
	bool needs_run = room->wanted > 1 && dm_runs_largest(&dm_block.runs) < room->wanted;
	u32 move_steps = dm_block.move_steps;
	bool enough;

	if (!READ_ONCE(dm_params.idle_scans) ||
	    READ_ONCE(dm_params.idle_policy) == DMEMORY_IDLE_NEVER)
		return -ENOSPC;
	if (needs_run) {
		stretch = best_stretch_locked(room);
		inside = room->wanted - min(stretch.free, room->wanted);
	}
	/* Too many means that the quota was lowered, or that others spoilt the room it had made. */
	counted = max(inside, dm_reservation_lack_locked(room));
	enough = counted && counted <= missing &&
		 gather_locked(room, &stretch, inside, false) >= inside &&
		 gather_locked(room, &block, counted, false) >= counted;
	if (needs_run && moved_since(move_steps))
		return -EBUSY;
	if (!enough)
		return -ENOSPC;

	/* Others have created and closed during the count. */
	needed = max(inside, dm_reservation_lack_locked(room));
	if (needed > counted)
		return 0;
	dm_reservation_add_locked(room, missing - needed);
	needed -= min(needed, gather_locked(room, &stretch, inside, true));
	gather_locked(room, &block, needed, true);
	return 0;
}
