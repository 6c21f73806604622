/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_SEARCH_H
#define DMEMORY_BLOCK_SEARCH_H

#include "block/claim.h"
#include "block/plan.h"

/**
 * struct dm_search - one create's search for room. One task works on it at a time.
 * @owner: of the new heap
 * @wanted: the new heap's slots
 * @plan: from dm_survey_alloc()
 * @claim: the slots that are kept for it
 * @taken: the slots of the idle heaps that it has taken
 * @waits: how often it has waited for others' wipes
 * @charged: @wanted counts against @owner, as it does from the first plan on
 * @may_take: whether it may take idle heaps
 * @cancelled: set by anybody, when the create has been killed
 * @plans_to_move: output: it has a plan, for which it needs LHGC
 * @plans_to_take: output: that plan also takes idle heaps
 * @slot: output: the start of the run, which is no longer free nor yet a heap's;
 *	DM_NO_SLOT until then
 */
struct dm_search {
	struct dm_owner *owner;
	u32 wanted;
	struct dm_plan *plan;
	struct dm_claim claim;
	u32 taken;
	u32 waits;
	bool charged;
	bool may_take;
	bool cancelled;
	bool plans_to_move;
	bool plans_to_take;
	u32 slot;
};

/*
 * Under dm_lock(). LHGC adds one as it begins to move heaps and one as it ends, so
 * that others can tell when their survey may have caught a heap halfway.
 */
extern u32 dm_moving_steps;

/* Ends the search with a free run, if there is one and the quota allows it. */
bool dm_search_take_free_run_locked(struct dm_search *search);

/*
 * Makes plans and carries them out until there is room. Returns 0, -ENOSPC,
 * -EDQUOT or -EINTR; or -EXDEV if the other side is to go on: LHGC if heaps must move
 * or are moving, and the caller if a wipe is to be waited for.
 */
int dm_search_run(struct dm_search *search, bool is_lhgc);

#endif
