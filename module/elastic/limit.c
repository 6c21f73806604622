// SPDX-License-Identifier: GPL-2.0-only
/* Reserving room against elastic_max_mb and the quota. */
#include "elastic/limit.h"

/* Under dm_lock(). */
static u64 taken;

void dm_limit_init(void)
{
	if (dm_settings.elastic_max_mb == DM_UNSET)
		dm_settings.elastic_max_mb = totalram_pages() / 2 / (SZ_1M / PAGE_SIZE);
}

u64 dm_limit_left_locked(const struct dm_owner *owner, int *err)
{
	u64 total = min_t(u64, (u64)READ_ONCE(dm_settings.elastic_max_mb) * SZ_1K, ULONG_MAX);
	u64 left = total - min(taken, total);
	u64 over = owner ? dm_owner_over_quota_locked(owner, DM_ACCOUNT_ELASTIC, left, total) : 0;

	*err = over ? -EDQUOT : -ENOSPC;
	return left - min(over, left);
}

void dm_limit_force_room_locked(struct dm_heap *heap, u64 room)
{
	taken += room - heap->room;
	dm_heap_set_room_locked(heap, room);
}

int dm_limit_set_room_locked(struct dm_heap *heap, u64 room)
{
	int err;

	if (room > heap->room && room - heap->room > dm_limit_left_locked(heap->owner, &err))
		return err;
	dm_limit_force_room_locked(heap, room);
	return 0;
}

u64 dm_limit_taken_locked(void)
{
	dm_assert_locked();
	return taken;
}
