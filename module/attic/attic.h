/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_ATTIC_ATTIC_H
#define DMEMORY_ATTIC_ATTIC_H

/*
 * Taking pages to disk and bringing them back. Whoever owns the pages says when.
 *
 * The owner sends them only while nobody uses them. Each later user first makes sure that
 * they cannot be sent again, and then calls dm_aside_recall(). That gives up a copy which is
 * still being written, and so waits for the disk only if the pages have really left.
 */

#include <dmemory/events.h>
#include <dmemory/records.h>

#include "attic/aside.h"

/* Pages that could not leave are not tried again for this long. */
#define DM_ATTIC_RETRY (10 * HZ)

/* Starts to take pages that are in RAM to disk. Returns false for want of memory. */
bool dm_aside_send_locked(struct dm_aside *aside);

/* Forgets why the latest try to set the pages aside failed, since a new user may change them. */
static inline void dm_aside_used_locked(struct dm_aside *aside)
{
	aside->refused_bytes = 0;
	aside->failure = DMEMORY_ATTIC_OK;
}

/* Needs no lock, provided that the caller has made sure that the pages cannot be sent meanwhile. */
static inline bool dm_aside_is_in_ram(const struct dm_aside *aside)
{
	/* Pairs with detach(), which comes after the last page is back. */
	return !smp_load_acquire(&aside->copy);
}

/*
 * Sees to it that the pages are in RAM, charged to the caller's cgroup. Fails with -EIO,
 * -ENOMEM, -EINTR or the error of @make_room, and the copy then stays as it was.
 */
int dm_aside_recall(struct dm_aside *aside);

/* The same, for one who has i_rwsem and cuts the size to 0: no page comes back. Fails with -EINTR. */
int dm_aside_discard(struct dm_aside *aside);

/* For pages that are going, and have no user. Afterwards the attic does not touch @aside. */
void dm_aside_forget(struct dm_aside *aside);

/* Adds to the entry of the pages' heap in a listing. */
void dm_aside_describe_locked(const struct dm_aside *aside, struct dmemory_heap_info *info);

/* Whether so many copies wait to be written that LHGC's timed scans should send no more. */
bool dm_attic_is_crowded(void);

/* Whether the disk has taken nothing for some seconds, although pages wait for it. */
bool dm_attic_is_stuck(void);

/*
 * Whether tries have failed, and the attic has got no further, for DM_ATTIC_RETRY of the caller's
 * wait. The first failures are due again by then, so the caller might go round them for ever.
 */
bool dm_attic_keeps_failing(u64 waiting_since);

/* Sleeps until some pages have left or stayed, or for @timeout. Fails with -EINTR. */
int dm_attic_await_change(unsigned long timeout);

/* Sleeps until all that was sent before this call has left or stayed. Fails with -EINTR. */
int dm_attic_await_sent(void);

void dm_attic_add_stats(struct dmemory_stats *stats);

int dm_attic_init(void);
void dm_attic_exit(void);

#endif
