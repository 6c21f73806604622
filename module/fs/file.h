/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_FILE_H
#define DMEMORY_FS_FILE_H

#include <linux/fs.h>

extern const struct file_operations dm_file_ops;
extern const struct inode_operations dm_file_inode_ops;

#endif
