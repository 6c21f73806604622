/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_ACCESS_H
#define DMEMORY_CORE_ACCESS_H

#include <linux/cred.h>

#include "core/heap.h"

/* What decides who may open or see a heap. */
struct dm_access {
	kuid_t uid;
	kgid_t gid;
	umode_t mode;
};

/* A heap without a name is its owner's alone, whatever mode it once had. */
static inline struct dm_access dm_access_of_locked(const struct dm_heap *heap, bool named)
{
	return (struct dm_access){ heap->owner->uid, heap->gid, named ? heap->mode : 0600 };
}

/* Whether the mode gives @cred all of @mask (MAY_*); capabilities aside. */
bool dm_access_allows(const struct dm_access *access, const struct cred *cred, int mask);

/* Whether @cred finds the heap in a listing; capabilities aside. */
bool dm_access_shows(const struct dm_access *access, const struct cred *cred);

/* Whether the caller may see every heap. */
bool dm_access_sees_all(void);

#endif
