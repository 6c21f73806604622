/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_RESERVATION_H
#define DMEMORY_RESERVATION_H

#include "block.h"
#include "owner.h"

/**
 * struct dm_reservation - free slots that are kept for a create that takes idle heaps
 * @owner: of the new heap; is charged for @slots
 * @wanted: the new heap's slots
 * @slots: how many are kept so far, wherever they lie
 * @took_idle: whether an idle heap has been taken for it
 *
 * Without it, others could snatch each slot as it came free, and so have every
 * idle heap taken. Only free slots are ever reserved, so to other creates it is
 * as if a part of the new heap were there already.
 */
struct dm_reservation {
	struct dm_owner *owner;
	u32 wanted;
	u32 slots;
	bool took_idle;
};

static inline u32 dm_reservation_missing(const struct dm_reservation *room)
{
	return room->wanted - room->slots;
}

static inline u32 dm_reservation_over_quota_locked(const struct dm_reservation *room)
{
	u32 missing = dm_reservation_missing(room);

	return missing ? dm_owner_over_quota_locked(room->owner, missing) : 0;
}

/* How many of the owner's slots must come free before the block and the quota both have room. */
static inline u32 dm_reservation_lack_locked(const struct dm_reservation *room)
{
	u32 unreserved = dm_block.header->free_slots - dm_block.reserved;
	u32 missing = dm_reservation_missing(room);

	return max(missing - min(missing, unreserved), dm_reservation_over_quota_locked(room));
}

/* Adds as many of @slots, which are free and not reserved, as it still misses. */
static inline void dm_reservation_add_locked(struct dm_reservation *room, u32 slots)
{
	lockdep_assert_held(&dm_block.lock);
	slots = min(slots, dm_reservation_missing(room));
	room->slots += slots;
	room->owner->slots += slots;
	dm_block.reserved += slots;
}

static inline void dm_reservation_end_locked(const struct dm_reservation *room)
{
	lockdep_assert_held(&dm_block.lock);
	room->owner->slots -= room->slots;
	dm_block.reserved -= room->slots;
}

#endif
