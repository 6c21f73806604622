/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DEV_EXPORT_H
#define DMEMORY_DEV_EXPORT_H

#include <linux/types.h>

struct dm_heap;
struct dm_holder;
struct file;

/* A new file for a heap that the caller has entered, or an ERR_PTR. */
struct file *dm_export_open(struct dm_holder *holder, struct dm_heap *heap, bool writable);

#endif
