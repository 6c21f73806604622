/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_CHOOSE_H
#define DMEMORY_BLOCK_CHOOSE_H

#include "block/plan.h"

/* Fills in the plan's output, or returns false if it finds no way. May sleep. */
bool dm_plan_choose(struct dm_plan *plan);

#endif
