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

/* Allocates, and takes the lock only if it must. NULL if there is no room. */
void *darena__place(darena_t *arena, struct cache *cache, const struct request *request);
void *darena__place_locked(darena_t *arena, struct cache *cache, const struct request *request);

#endif
