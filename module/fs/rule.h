/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_RULE_H
#define DMEMORY_FS_RULE_H

/* When a file counts as abandoned, and what is noted to tell. */

#include "fs/node.h"

/* Counts an open. Returns -ESTALE if the file has been removed. */
int dm_rule_open(struct dm_file *file, bool creating);
void dm_rule_close(struct dm_file *file);

/* The caller has mapped the file shared and writable, or has synced it. */
void dm_rule_mapped(struct dm_file *file);
void dm_rule_synced(struct dm_file *file);

/* The file's inode is going. */
void dm_rule_forget(struct dm_file *file);

/* Notes where the creator is now. Returns whether it has ended, and dm_rule_note_end() is due. */
bool dm_rule_follow_creator_locked(struct dm_file *file);

/* Lets go of the creator's task if that has ended, and remembers how it did. */
void dm_rule_note_end(struct dm_file *file);

/*
 * Why a file is not abandoned, as far as that does not depend on its names: a
 * DMEMORY_KEPT_* below DMEMORY_KEPT_PATTERN. Or else DM_ABANDONED.
 */
#define DM_ABANDONED U32_MAX
u32 dm_rule_check_locked(const struct dm_file *file);

/* Whether the creator's process group has no living member. */
bool dm_rule_group_is_empty_locked(const struct dm_file *file);

#endif
