/* SPDX-License-Identifier: MIT */
#ifndef DARENA_PLACE_H
#define DARENA_PLACE_H

#include "cache.h"

struct request {
	size_t size;
	size_t alignment; /* a power of two that the arena's pages can have */
	bool noptr;
	bool linked; /* note the object in header.link before taking it */
};

/* Allocates, and takes the lock only if it must. On failure it sets errno. */
void *darena__place(darena_t *arena, struct cache *cache, const struct request *request);
void *darena__place_locked(darena_t *arena, struct cache *cache, const struct request *request);

/* Looks for room that a member freed and did not live to advertise. Needs the lock. */
bool darena__find_lost_room(darena_t *arena);

#endif
