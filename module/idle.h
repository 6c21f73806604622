/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_IDLE_H
#define DMEMORY_IDLE_H

#include <linux/types.h>

struct dm_heap;

/*
 * Takes as many of its owner's idle heaps as the new heap @wanted needs, or
 * none if that would not be enough. What it adds to dm_block.reserved it adds to
 * @reserved too, for the caller to give back. Lets go of the lock.
 */
bool dm_idle_make_room_locked(const struct dm_heap *wanted, u32 *reserved);

#endif
