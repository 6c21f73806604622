/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DEV_DEBUGFS_H
#define DMEMORY_DEV_DEBUGFS_H

int dm_debugfs_init(void);
void dm_debugfs_exit(void);

#endif
