/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_RESIZE_H
#define DMEMORY_CORE_RESIZE_H

#include "core/heap.h"

/* Changes the capacity of a heap that the caller has entered. */
int dm_resize(struct dm_heap *heap, u64 capacity);

#endif
