/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_MOVE_H
#define DMEMORY_BLOCK_MOVE_H

#include "block/block.h"

/* How many slots from @to on a move of @heap takes that the heap does not have already. */
static inline u32 dm_move_gain_locked(const struct dm_heap *heap, u32 to)
{
	return to < heap->position ? min_t(u32, heap->room, heap->position - to) : heap->room;
}

/* A move under way: the heap is at its new place, but its bytes are not. */
struct dm_move {
	struct dm_heap *heap;
	u32 from;
};

/*
 * Begins to move @heap to @to, which is below it or clear of it, if it can move now.
 * The caller then takes the slots that dm_move_gain_locked() gave, unlocks, and
 * finishes the move. Only LHGC moves heaps: calls on the heap wait for the mover, and
 * must not wait for a process that chose to be slow.
 */
bool dm_move_begin_locked(struct dm_move *move, struct dm_heap *heap, u32 to);
void dm_move_finish(const struct dm_move *move);

#endif
