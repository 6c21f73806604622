/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_REMOVE_H
#define DMEMORY_FS_REMOVE_H

/* Removing abandoned files. */

#include "fs/node.h"

/* The store's operations of these names; see struct dm_store_ops. */
bool dm_remove_needs_visit(struct dm_heap *heap);
void dm_remove_visit(struct dm_heap *heap, struct dmemory_collect_report *report);
void dm_remove_describe(struct dm_heap *heap, struct dmemory_heap_info *info);

/*
 * The caller is about to create @name afresh, and has locked its directory. Removes
 * the file that has the name, if that is the caller's and abandoned, and says so.
 */
bool dm_remove_for_restart(struct dentry *name);

/**
 * struct dm_shortage - a reservation that has failed
 * @sb: where
 * @held: the directory that the caller has locked, or NULL
 * @helps: under dm_lock(): whether the room of @file would be of use
 * @is_over: under dm_lock(): tries the reservation again
 */
struct dm_shortage {
	const struct super_block *sb;
	const struct inode *held;
	bool (*helps)(struct dm_shortage *shortage, const struct dm_file *file);
	bool (*is_over)(struct dm_shortage *shortage);
};

/* Removes abandoned files until the shortage is over, and returns whether it is. */
bool dm_remove_for_room(struct dm_shortage *shortage);

#endif
