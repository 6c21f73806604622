// SPDX-License-Identifier: GPL-2.0-only
/* Keeping slots for a create while it makes room. */
#include <linux/bitmap.h>

#include "block/claim.h"

/* Returns the slot after those from @slot on that it has claimed in one step. */
static u32 claim_from_locked(struct dm_claim *claim, const u8 *used, u32 slot)
{
	bool free = !test_bit(slot, dm_block.runs.taken);
	u32 end = slot + 1;

	if (free) {
		while (end < dm_block.runs.slots && used[end] &&
		       !test_bit(end, dm_block.runs.taken))
			end++;
		dm_runs_take_inside(&dm_block.runs, slot, end - slot);
		bitmap_set(dm_block.vacant, slot, end - slot);
	}
	claim->slots += end - slot;
	dm_block.claimed += end - slot;
	while (slot < end)
		dm_block.claimed_by[slot++] = claim;
	return end;
}

bool dm_claim_add(struct dm_claim *claim, const u8 *used)
{
	unsigned int steps = 0;
	bool claimed = true;

	dm_lock();
	for (u32 slot = 0; claimed && slot < dm_block.runs.slots;) {
		if (!used[slot] || dm_block.claimed_by[slot] == claim)
			slot++;
		else if (dm_block.claimed_by[slot])
			claimed = false;
		else
			slot = claim_from_locked(claim, used, slot);
		dm_relock_if_due(&steps);
	}
	dm_unlock();
	return claimed;
}

void dm_claim_trim(struct dm_claim *claim, const u8 *used)
{
	unsigned int steps = 0;

	dm_lock();
	for (u32 slot = 0; claim->slots && slot < dm_block.runs.slots; slot++) {
		if (dm_block.claimed_by[slot] == claim && !(used && used[slot])) {
			dm_block.claimed_by[slot] = NULL;
			dm_block.claimed--;
			claim->slots--;
			if (__test_and_clear_bit(slot, dm_block.vacant))
				dm_runs_give(&dm_block.runs, slot, 1);
		}
		dm_relock_if_due(&steps);
	}
	dm_unlock();
}

bool dm_claim_by_other_locked(const struct dm_claim *own, u32 start, u32 count)
{
	dm_assert_locked();
	if (dm_block.claimed == (own ? own->slots : 0))
		return false;
	for (u32 slot = start; slot < start + count; slot++)
		if (dm_block.claimed_by[slot] && dm_block.claimed_by[slot] != own)
			return true;
	return false;
}

bool dm_claim_is_vacant_locked(const struct dm_claim *claim, u32 start, u32 count)
{
	dm_assert_locked();
	for (u32 slot = start; slot < start + count; slot++)
		if (dm_block.claimed_by[slot] != claim || !test_bit(slot, dm_block.vacant))
			return false;
	return true;
}

void dm_claim_occupy_locked(u32 start, u32 count)
{
	dm_assert_locked();
	bitmap_clear(dm_block.vacant, start, count);
}

void dm_slots_vacate_locked(u32 start, u32 count)
{
	u32 end = start + count;

	dm_assert_locked();
	if (unlikely(dm_block.claimed)) {
		for (u32 slot = start; slot < end; slot++) {
			if (!dm_block.claimed_by[slot])
				continue;
			__set_bit(slot, dm_block.vacant);
			if (start < slot)
				dm_runs_give(&dm_block.runs, start, slot - start);
			start = slot + 1;
		}
	}
	if (start < end)
		dm_runs_give(&dm_block.runs, start, end - start);
}
