// SPDX-License-Identifier: GPL-2.0-only
/* Moving heaps down, so that the free slots join. */
#include <linux/freezer.h>
#include <linux/kthread.h>

#include "compact.h"
#include "export.h"
#include "heap.h"
#include "stats.h"
#include "trace.h"

static_assert(DM_CHUNK_BYTES <= DM_BLOCK_STEP, "move_bytes() needs chunks that cannot overlap");

static bool jump_shortens_largest(const struct dm_heap *heap, u32 to)
{
	u32 before = dm_runs_largest(&dm_block.runs), after;

	dm_runs_take(&dm_block.runs, to, heap->slots);
	after = dm_runs_largest(&dm_block.runs);
	dm_runs_give(&dm_block.runs, to, heap->slots);
	return max(after, heap->slots) < before;
}

/*
 * The first run that holds the heap, which may lie below a fixed one; else the
 * gap before it. A slide shortens no run, but a jump might land in the slots
 * that a create is to get.
 */
static u32 destination(const struct dm_heap *heap, struct dm_wanted wanted)
{
	u32 gap = dm_runs_before(&dm_block.runs, heap->slot);
	u32 largest = dm_runs_largest(&dm_block.runs), first;

	if (dm_block.reserved || (wanted.most && largest >= wanted.most))
		return gap;
	first = dm_runs_find(&dm_block.runs, heap->slots, DMEMORY_FIT_FIRST);
	if (first >= gap)
		return gap;
	if (wanted.least && largest >= wanted.least && jump_shortens_largest(heap, first))
		return gap;
	return first;
}

/* Moves down by at least a slot, and leaves zeros behind. */
static void move_bytes(void *to, void *from, size_t size)
{
	size_t left_behind = min_t(size_t, size, from - to);

	for (size_t done = 0; done < size; done += DM_CHUNK_BYTES) {
		memcpy(to + done, from + done, min_t(size_t, size - done, DM_CHUNK_BYTES));
		cond_resched();
	}
	dm_block_wipe(from + size - left_behind, left_behind);
}

/* Needs data_lock for writing. Lets go of the block's lock. */
static void move_locked(struct dm_heap *heap, u32 to) __must_hold(&dm_block.lock)
{
	void *old_header = heap->header, *old_data = dm_heap_data(heap);
	u32 from = heap->slot;
	u32 gained = min(heap->slots, from - to);

	/* The header goes first: the data may come to lie over its old place. */
	dm_runs_take(&dm_block.runs, to, gained);
	dm_block.heap_at[from] = NULL;
	dm_block.heap_at[to] = heap;
	heap->slot = to;
	heap->header = dm_slot_header(to);
	memcpy(heap->header, old_header, DM_HEADER_SIZE);
	memset(old_header, 0, DM_HEADER_SIZE);
	dm_block.move_steps++;

	spin_unlock(&dm_block.lock);
	move_bytes(dm_heap_data(heap), old_data, heap->dirty);
	spin_lock(&dm_block.lock);

	dm_runs_give(&dm_block.runs, from + heap->slots - gained, gained);
	dm_block.move_steps++;
	dm_stats.heaps_moved++;
	trace_dmemory_move(heap, from);
}

/* Lets go of the lock. */
static bool try_move_locked(struct dm_heap *heap, struct dm_wanted wanted)
	__must_hold(&dm_block.lock)
{
	bool movable;
	u32 to;

	dm_export_retire_locked(heap);
	if (heap->state == DM_HEAP_DEAD || heap->exports)
		return false;
	to = destination(heap, wanted);
	if (to == heap->slot || !down_write_trylock(&heap->data_lock))
		return false;
	movable = !heap->inode;
	if (movable)
		move_locked(heap, to);
	up_write(&heap->data_lock);
	return movable;
}

bool dm_compact(struct dm_wanted wanted)
{
	struct dm_heap *heap;
	bool moved = false;
	u32 slot = 0;

	spin_lock(&dm_block.lock);
	while (!kthread_should_stop() && !freezing(current) &&
	       (heap = dm_block_heap_from_locked(slot))) {
		slot = heap->slot + heap->slots;
		kref_get(&heap->refs);
		moved |= try_move_locked(heap, wanted);
		dm_heap_put(heap);
		dm_block_relax_locked();
	}
	dm_stats.compactions++;
	spin_unlock(&dm_block.lock);
	return moved;
}
