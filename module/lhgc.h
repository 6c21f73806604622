/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_LHGC_H
#define DMEMORY_LHGC_H

#include <dmemory/records.h>

int dm_lhgc_start(void);
void dm_lhgc_stop(void);

/* Tells LHGC, which sleeps while the block is empty, that it no longer is. */
void dm_lhgc_block_in_use(void);

/* Applies a new scan_ms. May be called at any time, even before the start. */
void dm_lhgc_interval_changed(void);

/* Asks for a pass of compaction for a create of @slots, or 0. Returns a ticket, never 0. */
u64 dm_lhgc_request_compaction_locked(u32 slots);
bool dm_lhgc_compaction_done(u64 ticket);
int dm_lhgc_await_compaction(u64 ticket);

/* One pass now, by DMEMORY_COLLECT_* flags. */
int dm_lhgc_collect(u32 flags, struct dmemory_collect_report *report);

#endif
