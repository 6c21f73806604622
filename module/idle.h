/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_IDLE_H
#define DMEMORY_IDLE_H

struct dm_reservation;

/*
 * Takes as many of its owner's idle heaps as it needs to fill @room. Returns 0
 * if the create should look again. Takes none, and returns -ENOSPC, if they
 * would not be enough, or -EBUSY if heaps move so that it cannot tell. Lets go
 * of the lock.
 */
int dm_idle_make_room_locked(struct dm_reservation *room);

#endif
