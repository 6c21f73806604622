/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_OWNER_H
#define DMEMORY_OWNER_H

#include <linux/types.h>
#include <linux/uidgid.h>

/**
 * struct dm_owner - what one uid has; lives until unload, under dm_block.lock
 * @uid: constant
 * @slots: slots of its heaps, DEAD and reserved ones included
 * @holds: holds that are charged to it
 * @leaks: its orphans and idle heaps that LHGC took
 * @ageing: its heaps that can become idle, least recently used first
 */
struct dm_owner {
	kuid_t uid;
	u32 slots;
	unsigned long holds;
	u64 leaks;
	struct list_head ageing;
};

/* The caller's entry, which is made if need be; NULL for want of memory. */
struct dm_owner *dm_owner_current(void);

/* How many slots must go before @owner may have @slots more. */
u32 dm_owner_over_quota_locked(const struct dm_owner *owner, u32 slots);

bool dm_owner_may_hold_locked(const struct dm_owner *owner, u32 holds);
void dm_owners_exit(void);

#endif
