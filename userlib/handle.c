// SPDX-License-Identifier: MIT
/*
 * The memory that handles point to. It never goes back to malloc, so a stale
 * pointer reads a stale generation and gets an error. Handles are found by
 * generation, since a program may close a copy in place of the original.
 */
#include "handle.h"

#include <pthread.h>
#include <stdlib.h>

#define QUARANTINE 65536 /* closes before a handle's memory is used again */
#define BUCKETS 4096

struct handle {
	dh_heap_t value;
	struct handle *next; /* in its bucket, or in the queue of closed ones */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct handle *open_handles[BUCKETS];
static struct handle *oldest_closed, **closed_end = &oldest_closed;
static unsigned int closed_count;

static struct handle **bucket_of(u64 generation)
{
	return &open_handles[generation % BUCKETS];
}

static struct handle *unused_handle(void)
{
	struct handle *handle = oldest_closed;

	if (closed_count <= QUARANTINE)
		return malloc(sizeof(*handle));
	oldest_closed = handle->next;
	closed_count--;
	return handle;
}

dh_heap_t *dmemory__keep_handle(const dh_heap_t *value)
{
	struct handle **bucket = bucket_of(value->generation);
	struct handle *handle;

	pthread_mutex_lock(&lock);
	handle = unused_handle();
	if (handle) {
		handle->value = *value;
		handle->next = *bucket;
		*bucket = handle;
	}
	pthread_mutex_unlock(&lock);
	return handle ? &handle->value : NULL;
}

void dmemory__release_handle(u64 generation)
{
	struct handle **link = bucket_of(generation);

	pthread_mutex_lock(&lock);
	while (*link && (*link)->value.generation != generation)
		link = &(*link)->next;
	if (*link) {
		struct handle *handle = *link;

		*link = handle->next;
		handle->next = NULL;
		*closed_end = handle;
		closed_end = &handle->next;
		closed_count++;
	}
	pthread_mutex_unlock(&lock);
}
