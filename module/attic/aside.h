/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_ATTIC_ASIDE_H
#define DMEMORY_ATTIC_ASIDE_H

/*
 * The interface between the attic and the files and elastic heaps whose pages it takes. Here the
 * "owner" of some pages is that file or heap, and not a uid.
 */

#include "elastic/pages.h"

struct dm_aside;
struct dm_copy;

/**
 * struct dm_aside_ops - what the attic asks of the owner of some pages
 * @charge_locked: counts @bytes of disk for them in place of aside->disk_bytes. Refuses more
 *	than the owner's share, but never less than before.
 * @moved_locked: they have left RAM, are back, or are no longer on their way
 * @make_room: reserves room for aside->pages_away to come back. May sleep and fail.
 * @report: passes one of the attic's events to dm_heap_report_attic_locked(). May sleep.
 */
struct dm_aside_ops {
	bool (*charge_locked)(struct dm_aside *aside, u64 bytes);
	void (*moved_locked)(struct dm_aside *aside);
	int (*make_room)(struct dm_aside *aside);
	void (*report)(struct dm_aside *aside, u32 event, u32 reason);
};

/**
 * struct dm_aside - some pages that can be set aside; all zeros but for the first three
 * @ops: constant, like the next two
 * @pages: see above
 * @lock: the owner's, over the rest. Here, "_locked" means this one.
 * @copy: from when they are sent until they are back, or have stayed
 * @pages_away: how many have left RAM; 0 until all have
 * @disk_bytes: what @copy takes
 * @refused_bytes: the room on disk that the latest try lacked, or 0. The next try asks for
 *	that much before it writes anything.
 * @failure: the DMEMORY_ATTIC_* of the latest try
 */
struct dm_aside {
	const struct dm_aside_ops *ops;
	struct dm_pages *pages;
	spinlock_t *lock; /* see above */
	struct dm_copy *copy;
	unsigned long pages_away;
	u64 disk_bytes;
	u64 refused_bytes;
	u32 failure;
};

/*
 * How many pages would leave RAM. A heap with no page still has room to give back. It counts as one
 * page, so that it can be chosen, and so that aside->pages_away says when it is away.
 */
static inline unsigned long dm_aside_pages(const struct dm_aside *aside)
{
	return READ_ONCE(aside->pages->mapping->nrpages) ?: 1;
}

#endif
