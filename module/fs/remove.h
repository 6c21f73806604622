/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_REMOVE_H
#define DMEMORY_FS_REMOVE_H

/* Removing a node with all its names. */

#include "fs/rule.h"

/**
 * struct dm_removal - who removes, and why
 * @occasion: see struct dm_verdict
 * @held: the directory that the caller has locked, or NULL
 * @borrowed: how many references the caller has to the node's names
 * @report: where it is counted, or NULL
 * @waits: how often it has waited for a lock; see dm_remove_patiently()
 */
struct dm_removal {
	enum dm_occasion occasion;
	const struct inode *held;
	unsigned int borrowed;
	struct dmemory_collect_report *report;
	unsigned int waits;
};

/*
 * Removes the node if the rule still says so. It only tries locks, since its callers hold all
 * sorts and a user can hold any for ever. Returns -EAGAIN if one was taken, -EBUSY if something
 * leads to a name, and -EEXIST if the node stays for another cause.
 */
int dm_remove(struct inode *inode, const struct dm_removal *removal);

/* The same for a program that needs the node gone: tries again for some milliseconds in all. */
int dm_remove_patiently(struct inode *inode, struct dm_removal *removal);

/* Unlinks one name, under its directory's lock and its inode's. */
void dm_remove_name(struct dentry *name);

/*
 * Under collect=killed or collect=exited: removes an abandoned file of @owner, or of anybody for
 * NULL. One whose locks are not to be had is sent to the attic instead. Returns whether it did
 * either.
 */
bool dm_remove_one_for_room(struct dm_mount *mount, const struct dm_owner *owner,
			    struct dm_removal *removal);

#endif
