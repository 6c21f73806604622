/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_HOLDER_H
#define DMEMORY_HOLDER_H

#include <linux/rbtree.h>
#include <linux/spinlock.h>
#include <linux/types.h>

#define DM_RECENT_HOLDS 16

/**
 * struct dm_holder - one open of the device, and so one process
 * @lock: see block.h
 * @recent: under @lock alone: holds lately read or written, by their low bits
 * @own: the holds that it made, newest first
 * @inherited: the holds that it got as a copy, oldest first, all older than
 *	those in @own. They are one array because that makes fork() cheap.
 * @inherited_count: entries in @inherited, ended ones included
 * @inherited_room: entries that @inherited was made, and @user charged, for
 *
 * @held: under dm_block.lock, like what follows: holds that have a heap
 * @collected_count: entries in @collected
 * @collected: holds whose heap LHGC took, oldest first
 * @pid: its process; it never decides whether the holder lives
 * @compaction: the ticket of the compaction that a DHEAP_NOWAIT create met, or 0
 * @compaction_slots: the size of that create
 * @refused_at: when it last did, in jiffies
 * @checked_scan: the timed scan that last asked whether the process is stopped
 * @stopped: the answer
 *
 * @pins_fs: it keeps the filesystem of pages.c mounted; set once, atomically
 * @id: constant
 * @user: who is charged for its holds; constant once it has any
 */
struct dm_holder {
	spinlock_t lock; /* see block.h */
	struct dm_hold *recent[DM_RECENT_HOLDS];
	struct rb_root_cached own;
	struct dm_hold *inherited;
	u32 inherited_count;
	u32 inherited_room;

	u32 held;
	u32 collected_count;
	struct list_head collected;
	struct pid *pid;
	u64 compaction;
	u32 compaction_slots;
	unsigned long refused_at;
	u64 checked_scan;
	bool stopped;

	int pins_fs;
	u64 id;
	struct dm_owner *user;
};

/* A holder for the calling process, or NULL. */
struct dm_holder *dm_holder_create(void);

/* Ends all its holds as an exit does, and frees it. */
void dm_holder_destroy(struct dm_holder *holder);

/* Makes the calling process the holder's. */
void dm_holder_adopt(struct dm_holder *holder);

/* Whether its process is stopped, traced or frozen, as of this timed scan. */
bool dm_holder_is_stopped_locked(struct dm_holder *holder);

#endif
