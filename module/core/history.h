/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_HISTORY_H
#define DMEMORY_CORE_HISTORY_H

#include "core/heap.h"

/* Counts and remembers a heap that LHGC takes, with a DMEMORY_REASON_*. */
void dm_history_add_locked(const struct dm_heap *heap, u32 reason);

/* The first remembered collection after @sequence: of any owner if @all, else the caller's. */
bool dm_history_after(u64 sequence, bool all, struct dmemory_collection *found);

void dm_history_exit(void);

#endif
