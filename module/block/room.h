/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_BLOCK_ROOM_H
#define DMEMORY_BLOCK_ROOM_H

#include <linux/types.h>
#include <linux/wait.h>

struct dm_owner;

/*
 * For a create that does not fit: makes a run of @slots and sets @slot to its
 * start. The run is then neither free nor a heap's, and counts against @owner, until
 * the caller passes it to dm_room_use_locked() and puts a heap there or vacates it.
 */
int dm_room_make(struct dm_owner *owner, u32 slots, bool nowait, u32 *slot);
void dm_room_use_locked(struct dm_owner *owner, u32 slots);

/* Tells the creates that wait that slots have come free. */
void dm_room_changed(void);

/* LHGC sleeps here. It is woken when a create needs heaps moved. */
extern wait_queue_head_t dm_room_lhgc_wait;
bool dm_room_needs_lhgc(void);

/* In LHGC: makes room for the create that has waited longest. Returns whether it got any. */
bool dm_room_serve(void);

/* Drops the requests that nobody waits for, at unload. */
void dm_room_exit(void);

#endif
