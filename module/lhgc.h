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

/* Asks for a pass of compaction, and returns what dm_lhgc_await_compaction() takes. */
unsigned long dm_lhgc_request_compaction(void);
int dm_lhgc_await_compaction(unsigned long ticket);

/* One pass now, by DMEMORY_COLLECT_* flags. */
int dm_lhgc_collect(u32 flags, struct dmemory_collect_report *report);

#endif
