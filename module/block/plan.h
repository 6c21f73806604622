/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_PLAN_H
#define DMEMORY_BLOCK_PLAN_H

/*
 * The planner: given the slots, which idle heaps to take and which heaps to move so
 * that a run comes free. It looks at nothing but its argument, and is tested on the
 * host.
 */

#include <linux/types.h>

enum dm_piece_kind {
	DM_PIECE_FREE,
	DM_PIECE_FIXED,
	DM_PIECE_MOVABLE,
	DM_PIECE_IDLE, /* may be moved, or taken */
};

/**
 * struct dm_piece - a heap, or slots without one
 * @start: its first slot
 * @slots: how many it has
 * @id: the heap's; of two that are equally idle, the lower goes first
 * @idle_scans: how long the heap has been idle
 * @to: output: where it is to go; @start if it stays
 * @kind: an enum dm_piece_kind
 * @taken: output: the heap is to be taken
 */
struct dm_piece {
	u32 start;
	u32 slots;
	u64 id;
	u32 idle_scans;
	u32 to;
	u8 kind;
	bool taken;
};

struct dm_gap {
	u32 start;
	u32 slots;
};

/**
 * struct dm_plan - a question to the planner, and its answer
 * @pieces: the whole block, in order
 * @count: of @pieces
 * @slots: in the block
 * @wanted: the length of the run
 * @must_take: how many slots of idle heaps must be taken at least, for a quota
 * @room: output: where the run starts
 * @used: output: a byte a slot, set if the run or a moved heap comes to lie there
 * @gaps: scratch, like the rest. The two arrays of gaps have room for @count / 2 + 1.
 * @spare: see @gaps
 * @idle: has room for @count
 * @gap_count: of @gaps
 * @free_slots: free or taken
 * @taken_slots: taken
 *
 * Once the heaps are taken, the moves can be made in the order of @pieces.
 */
struct dm_plan {
	struct dm_piece *pieces;
	u32 count;
	u32 slots;
	u32 wanted;
	u32 must_take;

	u32 room;
	u8 *used;

	struct dm_gap *gaps;
	struct dm_gap *spare;
	struct dm_piece **idle;
	u32 gap_count;
	u32 free_slots;
	u32 taken_slots;
};

static inline bool dm_piece_moves(const struct dm_piece *piece)
{
	return piece->to != piece->start;
}

#endif
