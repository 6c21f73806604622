/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_SURVEY_H
#define DMEMORY_BLOCK_SURVEY_H

#include "block/claim.h"
#include "block/plan.h"

/* Room for a plan of the block, at the caller's charge; for kvfree(). NULL for want of memory. */
struct dm_plan *dm_survey_alloc(void);

/* Why a heap that a survey found fixed may not be so for long; the later outweighs the earlier. */
enum dm_unrest {
	DM_UNREST_NONE,
	DM_UNREST_CALL,
	DM_UNREST_WIPE,
};

/*
 * Describes the block in plan->pieces, for a create that has @claim. The idle heaps
 * of @taker, unless that is NULL, are offered for taking.
 *
 * Others go on meanwhile, so each step of a plan must be checked as it is carried
 * out.
 */
enum dm_unrest dm_survey(struct dm_plan *plan, const struct dm_claim *claim,
			 const struct dm_owner *taker);

#endif
