/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_COMPACT_H
#define DMEMORY_COMPACT_H

#include <linux/types.h>

/* The sizes, in slots, of the creates that a pass is for; 0 if it is for none. */
struct dm_wanted {
	u32 least, most;
};

/* One pass. Returns whether it moved a heap. Runs in the kthread, under lhgc_lock. */
bool dm_compact(struct dm_wanted wanted);

#endif
