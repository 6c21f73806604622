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
	struct cache *next; /* of this thread, less recently used */
	u32 lane;
	u32 counts[BIN_COUNT];
	u32 searches_to_skip[BIN_COUNT];
	struct cell hints[][HINTS_MAX]; /* by bin */
};

/* The one that this thread used last; never NULL. */
extern __thread struct cache *darena__recent_cache __attribute__((tls_model("initial-exec")));

/* This thread's cache for a writable arena; NULL if out of memory. */
struct cache *darena__get_cache(darena_t *arena);

/* Frees this thread's cache. Those of other threads go when they need the room or exit. */
void darena__drop_cache(const darena_t *arena);

static inline void push_hint(struct cache *cache, u32 bin, struct cell cell)
{
	if (likely(cache->counts[bin] < HINTS_MAX))
		cache->hints[bin][cache->counts[bin]++] = cell;
}

#endif
