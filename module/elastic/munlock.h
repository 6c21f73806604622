/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_ELASTIC_MUNLOCK_H
#define DMEMORY_ELASTIC_MUNLOCK_H

/*
 * Asks each processor to empty its batch. It does not wait for them, since a real-time task may
 * keep one busy for ever. May sleep.
 */
void dm_munlock_hurry(void);

void dm_munlock_init(void);
void dm_munlock_exit(void);

#endif
