/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_NAME_H
#define DMEMORY_NAME_H

#include <linux/rbtree.h>
#include <linux/timerqueue.h>

struct dh_heap;
struct dm_heap;
struct dm_holder;

/**
 * struct dm_name - a heap's name; under dm_block.lock
 * @node: in the tree of names
 * @heap: the heap that has it
 * @linger_ms: how long the heap outlives its last holder
 * @deadline: queued while the heap lingers
 * @text: the name
 */
struct dm_name {
	struct rb_node node;
	struct dm_heap *heap;
	u64 linger_ms;
	struct timerqueue_node deadline;
	char text[];
};

int dm_name_share(struct dm_holder *holder, u64 generation, const char *text, umode_t mode,
		  u64 linger_ms, bool replace);
int dm_name_open(struct dm_holder *holder, const char *text, bool read_only,
		 struct dh_heap *handle);
int dm_name_unlink(const char *text);

/* Whether the heap's mode gives the caller all of @mask (MAY_*); capabilities aside. */
bool dm_name_mode_allows_locked(const struct dm_heap *heap, int mask);

void dm_name_remove_locked(struct dm_heap *heap);

/* Lets a named heap linger after its last holder. Returns false if it has no linger time. */
bool dm_name_start_linger_locked(struct dm_heap *heap);

/* Milliseconds that a lingering heap has left, rounded up, or DHEAP_LINGER_FOREVER. */
u64 dm_name_linger_left_locked(const struct dm_heap *heap);

struct dm_heap *dm_name_first_to_expire_locked(void);

#endif
