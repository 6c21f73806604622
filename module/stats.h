/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_STATS_H
#define DMEMORY_STATS_H

#include <linux/ktime.h>
#include <dmemory/records.h>

/* Counters under dm_block.lock. dm_stats_read() fills in the fields that are not. */
extern struct dmemory_stats dm_stats;

void dm_stats_add_pause(ktime_t duration);
int dm_stats_read(struct dmemory_stats *stats);

#endif
