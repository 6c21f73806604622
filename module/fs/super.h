/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_SUPER_H
#define DMEMORY_FS_SUPER_H

int dm_fs_init(void);
void dm_fs_exit(void);

#endif
