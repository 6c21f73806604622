/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_ARRANGE_H
#define DMEMORY_BLOCK_ARRANGE_H

#include "block/plan.h"

/*
 * Finds moves that join plan->wanted slots, counting the heaps that are marked as
 * taken as free. Sets plan->room and each piece's @to, or returns false.
 */
bool dm_arrange(struct dm_plan *plan);

#endif
