/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_OPTIONS_H
#define DMEMORY_FS_OPTIONS_H

#include <linux/fs_context.h>
#include <linux/fs_parser.h>

#include "fs/mount.h"

extern const struct fs_parameter_spec dm_options_spec[];

/* These keep what has been parsed so far in context->fs_private. */
int dm_options_start(struct fs_context *context);
int dm_options_parse(struct fs_context *context, struct fs_parameter *parameter);
void dm_options_free(struct fs_context *context);

/* Sets a new mount's defaults, and frees what a mount's options hold. */
void dm_options_init(struct dm_mount *mount);
void dm_options_exit(struct dm_mount *mount);

/* Gives a mount that has its root the options that were parsed, or else changes nothing. */
int dm_options_apply(struct fs_context *context, struct super_block *sb);

int dm_options_show(struct seq_file *file, struct dentry *dentry);

#endif
