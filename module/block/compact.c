// SPDX-License-Identifier: GPL-2.0-only
/* LHGC's side of moving heaps, and the pass over all heaps that an operator can ask for. */
#include <linux/freezer.h>
#include <linux/kthread.h>

#include "block/compact.h"
#include "block/move.h"
#include "block/room.h"
#include "block/search.h"
#include "core/pseudofs.h"
#include "core/stats.h"

static atomic64_t passes_asked, passes_done;
static DECLARE_WAIT_QUEUE_HEAD(pass_ended);

static bool is_done(u64 pass)
{
	return atomic64_read(&passes_done) >= pass;
}

wait_queue_head_t *dm_block_work_queue(void)
{
	return &dm_room_lhgc_wait;
}

bool dm_block_has_work(void)
{
	return dm_room_needs_lhgc() || !is_done(atomic64_read(&passes_asked));
}

/* The first heap that starts at or after *@slot, with a reference; sets *@slot past it. */
static struct dm_heap *next_heap(u32 *slot)
{
	struct dm_heap *heap = NULL;
	unsigned long taken = *slot;

	dm_lock();
	for_each_set_bit_from(taken, dm_block.runs.taken, dm_block.runs.slots) {
		if (dm_block.heap_at[taken]) {
			heap = dm_heap_get(dm_block.heap_at[taken]);
			*slot = taken + heap->room;
			break;
		}
	}
	dm_unlock();
	return heap;
}

/* Into the first run that holds the heap, which may lie below a fixed one; else down its gap. */
static void move_down(struct dm_heap *heap)
{
	struct dm_runs *runs = &dm_block.runs;
	struct dm_move move = {};

	dm_pseudofs_try_detach(heap);
	dm_lock();
	if (!dm_heap_is_gone_locked(heap) &&
	    !dm_claim_by_other_locked(NULL, heap->position, heap->room)) {
		u32 to = min(dm_runs_before(runs, heap->position),
			     dm_runs_find(runs, heap->room, DMEMORY_FIT_FIRST));
		u32 gain = dm_move_gain_locked(heap, to);

		if (to < heap->position && dm_move_begin_locked(&move, heap, to))
			dm_runs_take(runs, to, gain);
	}
	dm_unlock();
	if (move.heap) {
		dm_move_finish(&move);
		dm_room_changed();
	}
}

/* Creates that need LHGC are served between the moves, and so do not wait for the whole pass. */
static void pass(void)
{
	u64 asked = atomic64_read(&passes_asked);
	struct dm_heap *heap;
	u32 slot = 0;

	while ((heap = next_heap(&slot))) {
		move_down(heap);
		dm_heap_put(heap);
		/* A pass that a suspend cuts short is run again after it. */
		if (kthread_should_stop() || freezing(current))
			return;
		if (dm_room_needs_lhgc())
			dm_room_serve();
		cond_resched();
	}
	dm_lock();
	dm_stats.compactions++;
	dm_unlock();
	atomic64_set(&passes_done, asked);
}

static void count_moving_step(void)
{
	dm_lock();
	dm_moving_steps++;
	dm_unlock();
}

bool dm_block_work(void)
{
	ktime_t start = ktime_get();
	bool of_use = true;

	count_moving_step();
	if (is_done(atomic64_read(&passes_asked)))
		of_use = dm_room_serve();
	else
		pass();
	count_moving_step();
	dm_stats_add_pause(ktime_sub(ktime_get(), start));
	wake_up_all(&pass_ended);
	return of_use;
}

static u64 heaps_moved(void)
{
	u64 count;

	dm_lock();
	count = dm_stats.heaps_moved;
	dm_unlock();
	return count;
}

int dm_block_compact(u32 *moved)
{
	u64 before = heaps_moved(), asked = atomic64_inc_return(&passes_asked);

	wake_up(&dm_room_lhgc_wait);
	if (wait_event_killable(pass_ended, is_done(asked)))
		return -EINTR;
	*moved = heaps_moved() - before;
	return 0;
}
