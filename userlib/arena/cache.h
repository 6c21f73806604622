/* SPDX-License-Identifier: MIT */
#ifndef DARENA_CACHE_H
#define DARENA_CACHE_H

#include "object.h"

#define HINTS_MAX 120U

/*
 * What a thread remembers of an arena: for each bin, a stack of cells that were
 * free when it saw them. It reserves none of them, so a thread that sleeps or
 * dies keeps nothing from the others, and a cache can be dropped at any time.
 */
struct cache {
	u64 serial; /* of the arena */
	u32 lane;
	u32 counts[BIN_COUNT];
	u32 searches_to_skip[BIN_COUNT];
	struct cell hints[][HINTS_MAX]; /* by bin */
};

struct caches {
	struct cache *recent; /* never NULL */
	struct cache **by_number; /* of the arena; none is NULL, but one may be of a closed arena */
	u32 count;
};

#define INITIAL_EXEC __attribute__((tls_model("initial-exec")))

extern __thread struct caches darena__caches INITIAL_EXEC;

/* Makes this thread's cache the recent one. False if it has none, or the arena is not plain. */
static inline bool switch_cache(const darena_t *arena)
{
	struct caches *caches = &darena__caches;

	if (arena->number >= caches->count ||
	    caches->by_number[arena->number]->serial != arena->fast_serial)
		return false;
	caches->recent = caches->by_number[arena->number];
	return true;
}

/* This thread's cache for a writable arena; NULL if out of memory. */
struct cache *darena__get_cache(darena_t *arena);

/* Frees this thread's cache. Another thread's goes when it exits, or the number is reused. */
void darena__drop_cache(const darena_t *arena);

static inline void push_hint(struct cache *cache, u32 bin, struct cell cell)
{
	if (likely(cache->counts[bin] < HINTS_MAX))
		cache->hints[bin][cache->counts[bin]++] = cell;
}

#endif
