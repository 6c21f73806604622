/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_CLAIM_H
#define DMEMORY_BLOCK_CLAIM_H

/*
 * A create that makes room claims the slots that its plan uses. No other create
 * gets them, now or as they come free; otherwise others could snatch each slot, and
 * so have one idle heap after another taken for nothing.
 */

#include "block/block.h"

/* One create's claim, on @slots slots. Only that create changes it, under dm_lock(). */
struct dm_claim {
	u32 slots;
};

/* Claims each slot whose byte in @used is set. Returns false if another claim has one. */
bool dm_claim_add(struct dm_claim *claim, const u8 *used);

/* Gives up the claimed slots whose byte in @used is not set, or all if that is NULL. */
void dm_claim_trim(struct dm_claim *claim, const u8 *used);

/* Whether a claim other than @own, which may be NULL, has one of the slots. */
bool dm_claim_by_other_locked(const struct dm_claim *own, u32 start, u32 count);

/* Whether @claim has all of the slots, and no heap has any. */
bool dm_claim_is_vacant_locked(const struct dm_claim *claim, u32 start, u32 count);

/* Hands vacant slots to a heap. */
void dm_claim_occupy_locked(u32 start, u32 count);

/* Slots that a heap has left go to the claims on them, and the rest to the free runs. */
void dm_slots_vacate_locked(u32 start, u32 count);

#endif
