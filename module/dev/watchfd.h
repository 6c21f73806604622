/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DEV_WATCHFD_H
#define DMEMORY_DEV_WATCHFD_H

#include <linux/types.h>

struct file;

/* A new file for a new watch of the caller's, or an ERR_PTR. */
struct file *dm_watchfd_open(const char *text, u32 flags);

#endif
