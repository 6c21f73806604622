// SPDX-License-Identifier: GPL-2.0-only
/* One pass of LHGC over the heaps. */
#include <linux/xxhash.h>

#include "collect.h"
#include "export.h"
#include "hold.h"
#include "params.h"
#include "reclaim.h"
#include "scan.h"

#define HASH_BUDGET SZ_4M

struct scan {
	bool timed;
	bool take_idle;
	size_t hash_budget;
	u64 hash_next_time; /* the first heap that the budget did not cover */
	struct dmemory_collect_report *report;
};

/* Hashing goes on from here, so that busy old heaps cannot use up every budget. */
static u64 hash_from;

static void age_locked(struct dm_heap *heap)
{
	if (dm_heap_was_used(heap) || heap->exports) {
		atomic_andnot(DM_CALLS_USED, &heap->calls);
		dm_heap_refresh_locked(heap);
		return;
	}
	if (dm_heap_can_idle_locked(heap) && dm_holds_may_be_stopped_locked(heap))
		return;
	if (heap->header->same_count < U32_MAX)
		heap->header->same_count++;
}

/* Lets go of the lock. */
static void hash_locked(struct dm_heap *heap, struct scan *scan) __must_hold(&dm_block.lock)
{
	size_t size;
	u64 hash;

	if (!READ_ONCE(heap->unhashed) || READ_ONCE(heap->inode) || heap->id < hash_from ||
	    scan->hash_next_time || !down_read_trylock(&heap->data_lock))
		return;
	size = min_t(u64, heap->header->alloc_head, DHEAP_BLOCK_DATA_SIZE);
	if (size > scan->hash_budget) {
		scan->hash_next_time = heap->id;
	} else if (!heap->inode) {
		scan->hash_budget -= size;
		/* Writers are shut out, and no other reader looks at this. */
		WRITE_ONCE(heap->unhashed, false);
		spin_unlock(&dm_block.lock);
		hash = xxh64(dm_heap_data(heap), size, 0);
		spin_lock(&dm_block.lock);
		heap->header->last_hash = hash;
	}
	up_read(&heap->data_lock);
}

/* Each step may let go of the lock, and the heap may be DEAD after it. */
static void visit_locked(struct dm_heap *heap, struct scan *scan) __must_hold(&dm_block.lock)
{
	heap->header->last_scan_tick = dm_block.header->scan_tick;
	dm_heap_expire_locked(heap);
	if (heap->state == DM_HEAP_ORPHAN) {
		dm_collect_orphan_locked(heap, scan->report);
		return;
	}
	if (scan->timed && heap->state != DM_HEAP_DEAD)
		age_locked(heap);
	if (scan->take_idle && dm_heap_is_idle_locked(heap))
		dm_collect_idle_locked(heap, NULL, scan->report);
	if (heap->state != DM_HEAP_DEAD)
		dm_export_retire_locked(heap);
	if (heap->state != DM_HEAP_DEAD)
		hash_locked(heap, scan);
}

static void run(struct scan *scan)
{
	struct dm_heap *heap;
	u64 last;

	scan->hash_budget = HASH_BUDGET;
	scan->take_idle |= READ_ONCE(dm_params.idle_policy) == DMEMORY_IDLE_ALWAYS;

	spin_lock(&dm_block.lock);
	dm_block.header->scan_tick++;
	dm_timed_scans += scan->timed;
	last = dm_block.last_id;
	dm_for_each_heap_locked(heap, 0, last)
		visit_locked(heap, scan);
	dm_reclaim_retry_locked();
	dm_block.header->gc_runs++;
	spin_unlock(&dm_block.lock);
	hash_from = scan->hash_next_time;
}

void dm_scan_timed(void)
{
	struct dmemory_collect_report unread = {};
	struct scan scan = { .timed = true, .report = &unread };

	run(&scan);
}

void dm_scan_now(bool take_idle, struct dmemory_collect_report *report)
{
	struct scan scan = { .take_idle = take_idle, .report = report };

	run(&scan);
}

void dm_scan_restart_ageing(void)
{
	struct dm_heap *heap;
	u64 last;

	spin_lock(&dm_block.lock);
	last = dm_block.last_id;
	dm_for_each_heap_locked(heap, 0, last)
		dm_heap_restart_ageing_locked(heap);
	spin_unlock(&dm_block.lock);
}
