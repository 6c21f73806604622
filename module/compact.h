/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_COMPACT_H
#define DMEMORY_COMPACT_H

#include <linux/types.h>

/* One pass of compaction. Runs in the kthread, under lhgc_lock. */
void dm_compact(void);

/* False if nothing has changed since a pass that moved all that it could. */
bool dm_compact_may_help_locked(void);

#endif
