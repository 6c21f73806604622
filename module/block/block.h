/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_BLOCK_H
#define DMEMORY_BLOCK_BLOCK_H

#include <linux/mm.h>

#include "block/runs.h"
#include "core/heap.h"

#define DM_BLOCK_STEP ALIGN(sizeof(struct dh_heap_block), PAGE_SIZE)

/**
 * struct dm_block_heap - a heap in the block
 * @heap: its position is its first slot, and its room the number of its slots
 * @dirty: under data_lock: every byte from here on is zero
 * @busy_page: under data_lock: the page last found to have another user
 */
struct dm_block_heap {
	struct dm_heap heap;
	size_t dirty;
	unsigned long busy_page;
};

/**
 * struct dm_block - the block. Every byte of a slot that no heap has is zero.
 * @header: its start; constant, as are the header's size and total_slots
 * @pages: its pages; constant
 * @runs: under dm_lock(), like the header and all that follows: the slots that a
 *	create may take. The header also counts as free those that are claimed.
 * @heap_at: for each slot, the heap that starts there or NULL
 * @claimed_by: for each slot, the claim on it or NULL; see claim.h
 * @vacant: a bit for each claimed slot that no heap has
 * @claimed: how many slots are claimed
 * @store: the block as its heaps know it
 */
struct dm_block {
	struct dh_heap_header *header;
	struct page **pages;
	struct dm_runs runs;
	struct dm_heap **heap_at;
	struct dm_claim **claimed_by;
	unsigned long *vacant;
	u32 claimed;
	struct dm_store store;
};

extern struct dm_block dm_block;

int dm_block_alloc(void);
void dm_block_free(void);

/* Zeroes a range of any size. May sleep. */
void dm_block_wipe(void *start, size_t size);

static inline struct dm_block_heap *dm_block_heap(struct dm_heap *heap)
{
	return container_of(heap, struct dm_block_heap, heap);
}

static inline void *dm_block_data(const struct dm_heap *heap)
{
	return (void *)heap->header + DM_HEADER_SIZE;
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

/* How many of @owner's slots must go before its quota allows it @more. */
static inline u32 dm_block_over_quota_locked(const struct dm_owner *owner, u32 more)
{
	return dm_owner_over_quota_locked(owner, DM_ACCOUNT_BLOCK, more, dm_block.runs.slots);
}

/* Where a heap of @slots for @owner fits as things are, or DM_NO_SLOT. */
static inline u32 dm_block_fit_locked(const struct dm_owner *owner, u32 slots)
{
	if (dm_block_over_quota_locked(owner, slots))
		return DM_NO_SLOT;
	return dm_runs_find(&dm_block.runs, slots, READ_ONCE(dm_settings.fit));
}

#endif
