/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_STORE_H
#define DMEMORY_FS_STORE_H

/* Regular files as heaps. */

#include <linux/fs.h>
#include <dmemory/records.h>

struct dm_ask;

/* Reserves what @ask has, and the room of an empty file, and makes the new @inode one. */
int dm_fs_store_add(struct inode *inode, struct dm_ask *ask);

/* For an inode that is evicted, once its pages are gone. */
void dm_fs_store_remove(struct inode *inode);

/* Counts the files. */
void dm_fs_store_add_stats_locked(struct dmemory_stats *stats);

#endif
