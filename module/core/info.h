/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_INFO_H
#define DMEMORY_CORE_INFO_H

#include <dmemory/records.h>

struct dm_holder;

/**
 * struct dm_info - a heap as it was at one moment
 * @heap: what a listing gives
 * @pattern: from its header, for the dump
 * @flags: likewise
 */
struct dm_info {
	struct dmemory_heap_info heap;
	u32 pattern;
	u32 flags;
};

int dm_info_stat(struct dm_holder *holder, u64 generation, struct dh_heap_stat *stat);

/* The first heap after @id: of any owner if @all, else one that the caller owns or may read. */
bool dm_info_after(u64 id, bool all, struct dm_info *info);

#endif
