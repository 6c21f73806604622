/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_COLLECT_H
#define DMEMORY_COLLECT_H

#include <dmemory/records.h>

struct dm_heap;
struct dm_reservation;

/*
 * LHGC takes @heap and adds it to @report. These let go of the lock, and the
 * heap may be gone when they return. The second gives the slots to @room, if
 * any. It leaves a heap that has just been used, and then keeps the lock and
 * returns false.
 */
void dm_collect_orphan_locked(struct dm_heap *heap, struct dmemory_collect_report *report);
bool dm_collect_idle_locked(struct dm_heap *heap, struct dm_reservation *room,
			    struct dmemory_collect_report *report);

/* The first remembered collection after @sequence: of any owner if @all, else the caller's. */
bool dm_collect_history_after(u64 sequence, bool all, struct dmemory_collection *found);

void dm_collect_exit(void);

#endif
