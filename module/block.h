/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_H
#define DMEMORY_BLOCK_H

/*
 * Locking, outermost first:
 *
 * lhgc_lock (mutex, lhgc.c)
 *	One scan or compaction at a time.
 *
 * heap->data_lock (rwsem)
 *	A heap's bytes, alloc_head and place, and its inode. User copies run
 *	under it, so it may stay taken for ever: callers wait killably, LHGC only
 *	tries it, and mmap and page faults never take it.
 *
 * dm_block.lock (spinlock)
 *	All other bookkeeping: slots, lists, names, holds and counters. Nothing
 *	is allocated, wiped or copied under it, and long walks let go of it as
 *	they go. Reads and writes do not take it. data_lock may be tried under it.
 *
 * holder->lock (spinlock)
 *	A holder's table of holds. Changes take dm_block.lock too, so either lock
 *	is enough to look a hold up.
 *
 * Lifetimes: holds and exported files keep a heap alive, heap->calls keeps its
 * slots, and heap->refs keeps only its struct.
 *
 * A function whose name ends in _locked is called with dm_block.lock held. If
 * it lets go of the lock for a while, its comment says so.
 */

#include <linux/atomic.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <dmemory/layout.h>

#include "runs.h"

#define DM_HEADER_SIZE offsetof(struct dh_heap_block, data)
#define DM_BLOCK_STEP ALIGN(sizeof(struct dh_heap_block), PAGE_SIZE)

/* How much is done between two chances to reschedule. */
#define DM_CHUNK_BYTES SZ_256K
#define DM_CHUNK_PAGES 512
#define DM_CHUNK_HOLDS 256

struct dm_heap;

/**
 * struct dm_block - the block. Every byte of a free slot is zero.
 * @header: its start; constant, as are the header's size and total_slots
 * @pages: its pages; constant
 * @load_id: where the ids of this load began; constant
 * @lock: see above; guards the header and all that follows but @used
 * @runs: the free slots, less those that compaction is moving a heap into
 * @heap_at: for each slot, the heap that starts there or NULL
 * @reserved: how many of the free slots are in a struct dm_reservation
 * @move_steps: goes up as compaction begins and ends a move, and so is odd during one
 * @last_id: the latest number given to a heap, hold or holder
 * @used: the sum of the heaps' alloc_head
 */
struct dm_block {
	struct dh_heap_header *header;
	struct page **pages;
	u64 load_id;
	spinlock_t lock ____cacheline_aligned_in_smp; /* see above */
	struct dm_runs runs;
	struct dm_heap **heap_at;
	u32 reserved;
	u32 move_steps;
	u64 last_id;
	atomic64_t used;
};

extern struct dm_block dm_block;

int dm_block_init(void);
void dm_block_exit(void);

/* Zeroes a range of any size. May sleep. */
void dm_block_wipe(void *start, size_t size);

/* The first heap that starts at or after @slot, or NULL. */
struct dm_heap *dm_block_heap_from_locked(u32 slot);

/* Fills @size bytes with a bit a slot, as DMEMORY_IOC_SLOT_MAP describes. */
int dm_block_copy_map(u8 __user *map, u64 size);

/* Lets others have the lock and the processor. */
static inline void dm_block_relax_locked(void) __must_hold(&dm_block.lock)
{
	spin_unlock(&dm_block.lock);
	cond_resched();
	spin_lock(&dm_block.lock);
}

static inline bool dm_block_is_empty(void)
{
	return READ_ONCE(dm_block.header->free_slots) == dm_block.header->total_slots;
}

/* A heap's header ends where its slot's first page does, so no mapping can reach it. */
static inline struct dh_heap_block *dm_slot_header(u32 slot)
{
	return (void *)dm_block.header + (size_t)slot * DM_BLOCK_STEP + PAGE_SIZE - DM_HEADER_SIZE;
}

static inline struct page **dm_slot_data_pages(u32 slot)
{
	return dm_block.pages + (size_t)slot * (DM_BLOCK_STEP / PAGE_SIZE) + 1;
}

static inline size_t dm_slots_capacity(u32 slots)
{
	return slots ? (size_t)slots * DM_BLOCK_STEP - PAGE_SIZE : 0;
}

static inline u32 dm_slots_for(size_t capacity)
{
	return DIV_ROUND_UP(capacity + PAGE_SIZE, DM_BLOCK_STEP);
}

#endif
