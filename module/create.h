/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CREATE_H
#define DMEMORY_CREATE_H

#include <linux/types.h>

struct dh_heap;
struct dm_holder;

/* Makes a heap and a hold on it. @source is DHEAP_SOURCE_MAX bytes, padded with NULs. */
int dm_create(struct dm_holder *holder, const char *source, u64 capacity, u32 flags,
	      struct dh_heap *handle);

#endif
