/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DEV_DEVICE_H
#define DMEMORY_DEV_DEVICE_H

int dm_device_init(void);
void dm_device_exit(void);

#endif
