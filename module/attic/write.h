/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_ATTIC_WRITE_H
#define DMEMORY_ATTIC_WRITE_H

#include "attic/copy.h"

/* What writing returns beside a DMEMORY_ATTIC_*, once the pages are wanted again. */
#define DM_GIVEN_UP U32_MAX

/* Returns once the disk has the copy, or else why not. */
u32 dm_copy_write(struct dm_copy *copy);

/* After that, under copy->lock: gives back the room that was taken ahead. */
void dm_copy_settle(struct dm_copy *copy);

/* Deletes its file, if it has one, and gives back all its room. */
void dm_copy_delete(struct dm_copy *copy);

/* What all copies take on disk. */
u64 dm_attic_disk_bytes(void);

/* When the disk last took something, or the wait for it began; in jiffies. */
unsigned long dm_attic_progress_at(void);
void dm_attic_note_progress(void);

/* When a page was last written, in jiffies. A try after a failed one counts only once it succeeds. */
u64 dm_attic_written_at(void);

#endif
