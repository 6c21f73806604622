// SPDX-License-Identifier: MIT
/* The life of the threads' caches. Each belongs to its thread alone. */
#include "cache.h"

#include <stdlib.h>

#include "member.h"

#define CACHES_MAX 8 /* of one thread */
#define LANE_STRIDE 5 /* odd, and keeps a member's threads off the next members' lanes */

/* Ends each thread's list, and has no arena's serial. */
static struct cache no_cache;

__thread struct cache *darena__recent_cache __attribute__((tls_model("initial-exec"))) = &no_cache;

static pthread_key_t exit_key;
static bool have_exit_key;

static void drop(struct cache **link)
{
	struct cache *cache = *link;

	*link = cache->next;
	free(cache);
}

static void drop_all(void *unused)
{
	(void)unused;
	while (darena__recent_cache != &no_cache)
		drop(&darena__recent_cache);
}

static void make_exit_key(void)
{
	have_exit_key = !pthread_key_create(&exit_key, drop_all);
}

/* The link to the arena's cache; else to the one that must make room, or to the list's end. */
static struct cache **find(const darena_t *arena)
{
	struct cache **link = &darena__recent_cache;

	for (int count = 1; count < CACHES_MAX; count++) {
		if (*link == &no_cache || (*link)->serial == arena->serial)
			break;
		link = &(*link)->next;
	}
	return link;
}

static struct cache *make_cache(darena_t *arena)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct cache *cache;
	u32 thread;

	pthread_once(&once, make_exit_key);
	if (!have_exit_key || pthread_setspecific(exit_key, &no_cache))
		return NULL;
	cache = malloc(sizeof(*cache) + BIN_COUNT * sizeof(*cache->hints));
	if (!cache)
		return NULL;

	/* A forked child that has closed its descriptors comes here first. */
	darena__confirm_membership(arena);
	thread = increment(&arena->threads) - 1;
	*cache = (struct cache){
		.serial = arena->serial,
		.lane = (load(&arena->self.index) + thread * LANE_STRIDE) % arena->lane_count,
	};
	return cache;
}

struct cache *darena__get_cache(darena_t *arena)
{
	struct cache **link = find(arena), *cache = *link;

	if (cache->serial == arena->serial) {
		*link = cache->next;
	} else {
		if (cache != &no_cache)
			drop(link);
		cache = make_cache(arena);
		if (!cache)
			return NULL;
	}
	cache->next = darena__recent_cache;
	darena__recent_cache = cache;
	return cache;
}

void darena__drop_cache(const darena_t *arena)
{
	struct cache **link = find(arena);

	if ((*link)->serial == arena->serial)
		drop(link);
}
