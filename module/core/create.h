/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_CREATE_H
#define DMEMORY_CORE_CREATE_H

#include "core/hold.h"

/**
 * struct dm_creation - a create on its way through a store
 * @holder: who gets the hold
 * @source: padded with NULs
 * @capacity: not 0
 * @flags: as DMEMORY_IOC_CREATE takes them
 * @handle: receives the hold's handle
 * @owner: set by dm_create(), like @hold
 * @hold: not yet on any heap
 */
struct dm_creation {
	struct dm_holder *holder;
	char source[DHEAP_SOURCE_MAX];
	u64 capacity;
	u32 flags;
	struct dh_heap *handle;
	struct dm_owner *owner;
	struct dm_own_hold *hold;
};

/* Makes a heap in @store, and a hold on it. */
int dm_create(struct dm_store *store, struct dm_creation *creation);

/*
 * For the store: brings a NEW heap with a zeroed header to life. The limit on holds
 * has been checked since the lock was taken.
 */
void dm_creation_finish_locked(struct dm_creation *creation, struct dm_heap *heap,
			       unsigned long room);

#endif
