/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_RECLAIM_H
#define DMEMORY_RECLAIM_H

#include <linux/types.h>

struct dm_heap;
struct dm_reservation;

/* Queues a DEAD heap whose last call has left. The caller then unlocks and reclaims it. */
void dm_reclaim_begin_locked(struct dm_heap *heap);

/* Wipes the heap and frees its slots, or leaves it DEAD for a later try. May sleep. */
void dm_reclaim(struct dm_heap *heap);

/* The same, but the slots go to @room, if that is not NULL, before anybody can take them. */
void dm_reclaim_for(struct dm_heap *heap, struct dm_reservation *room);

/* Tries each heap that was left DEAD once more. Lets go of the lock. */
void dm_reclaim_retry_locked(void);

/*
 * Waits for the heaps that others are reclaiming now, or for a fatal signal.
 * Returns false if there are none; else it has let go of the lock.
 */
bool dm_reclaim_wait_locked(void);

#endif
