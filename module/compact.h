/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_COMPACT_H
#define DMEMORY_COMPACT_H

#include <linux/types.h>

/*
 * One pass of compaction, for a create of @wanted slots or for none. Returns
 * whether it moved a heap. Runs in the kthread, under lhgc_lock.
 */
bool dm_compact(u32 wanted);

#endif
