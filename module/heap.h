/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_HEAP_H
#define DMEMORY_HEAP_H

#include <linux/jiffies.h>
#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/rwsem.h>
#include <linux/uidgid.h>

#include "block.h"

enum dm_heap_state {
	DM_HEAP_HELD,
	DM_HEAP_LINGERING,
	DM_HEAP_ORPHAN,
	DM_HEAP_DEAD,
};

/*
 * heap->calls is one word, so that LHGC can take a heap in one step only if no
 * call is under way and none has come since the last scan.
 */
#define DM_CALLS_USED 1 /* a call has come since the last timed scan */
#define DM_CALLS_ONE 2 /* added for each call under way, and once until the heap is DEAD */

/**
 * struct dm_heap - a heap's private state; its header in the block has the rest
 * @data_lock: see block.h
 * @calls: see above. Whoever takes the count to zero reclaims the slots.
 * @refs: one until the slots are free, and one for each walk that stands here
 *
 * @id: constant
 * @capacity: constant
 * @slots: constant
 * @gid: constant
 * @owner: constant
 * @creator: constant
 * @created_at: constant; in jiffies
 *
 * @header: where it is. Changed under both locks; NULL once the slots are free.
 * @slot: likewise
 * @exports: likewise on the way up, under dm_block.lock alone on the way down
 *
 * @dirty: under @data_lock: every byte from here on is zero
 * @inode: under @data_lock: what its pages belong to while they may be mapped
 * @busy_page: under @data_lock: the page last found to have another user
 * @unhashed: under @data_lock: written since last_hash was made
 *
 * @pinned: under dm_block.lock, like all that follows
 * @shared: it has had a name
 * @expired: it is an orphan because its linger time ran out
 * @mode: who may open it
 * @state: where it is in its life
 * @holders: entries in @holds and @export_files
 * @holds: its holds; copies of one hold are neighbours
 * @export_files: its exported files
 * @sharer: the hold that shared it or a copy, while there is one
 * @name: its name, or NULL
 * @node: in the tree of all heaps, by id
 * @link: in owner->ageing, the orphans, or one of the lists of reclaim.c
 * @used_at: when a scan last found it used, in jiffies
 * @used_scan: the same, in timed scans
 * @ticket: its place in the queue of reclaim.c
 */
struct dm_heap {
	struct rw_semaphore data_lock;
	atomic_t calls;
	struct kref refs;

	u64 id;
	size_t capacity;
	u32 slots;
	kgid_t gid;
	struct dm_owner *owner;
	struct pid *creator;
	u64 created_at;

	struct dh_heap_block *header;
	u32 slot;
	u32 exports;

	size_t dirty;
	struct inode *inode;
	unsigned long busy_page;
	bool unhashed;

	bool pinned;
	bool shared;
	bool expired;
	umode_t mode;
	enum dm_heap_state state;
	u32 holders;
	struct hlist_head holds;
	struct list_head export_files;
	struct dm_hold *sharer;
	struct dm_name *name;
	struct rb_node node;
	struct list_head link;
	u64 used_at;
	u64 used_scan;
	u64 ticket;
};

/* Scans that aged the heaps, under dm_block.lock. */
extern u64 dm_timed_scans;

void dm_heaps_exit(void);

/* A heap that has no slots yet, or NULL. */
struct dm_heap *dm_heap_alloc(struct dm_owner *owner, size_t capacity);
void dm_heap_put(struct dm_heap *heap);

/* Gives @heap the free run at @slot. The caller adds a hold before it unlocks. */
void dm_heap_place_locked(struct dm_heap *heap, u32 slot, const char *source);

/* Frees the wiped slots of a DEAD heap, and drops their reference. */
void dm_heap_unplace_locked(struct dm_heap *heap);

/*
 * Visits the heaps with ids above @after and up to @last, and lets go of the
 * lock between them. The body may let go of it too, and must then check for
 * DEAD. It has a reference, which it must drop if it leaves the loop early.
 */
#define dm_for_each_heap_locked(heap, after, last)               \
	for ((heap) = dm_heap_first_locked(after, last); (heap); \
	     (heap) = dm_heap_next_locked(heap, last))

struct dm_heap *dm_heap_first_locked(u64 after, u64 last);
struct dm_heap *dm_heap_next_locked(struct dm_heap *heap, u64 last);

/*
 * These return true if the heap died and the caller must pass it to
 * dm_reclaim() once it has unlocked.
 */
bool dm_heap_last_holder_left_locked(struct dm_heap *heap, bool closed);
bool dm_heap_close_locked(struct dm_heap *heap);
bool dm_heap_destroy_locked(struct dm_heap *heap);
bool dm_heap_destroy_if_unused_locked(struct dm_heap *heap);

/* Makes an orphan of @heap if its linger time is over. */
void dm_heap_expire_locked(struct dm_heap *heap);

/* The oldest heap that nobody can reach any more, or NULL. */
struct dm_heap *dm_heap_first_orphan_locked(void);

/* Notes that a scan found the heap used. */
void dm_heap_refresh_locked(struct dm_heap *heap);

/* Restarts the idle count, after any change to what dm_heap_can_idle_locked() reads. */
void dm_heap_restart_ageing_locked(struct dm_heap *heap);

bool dm_heap_is_idle_locked(const struct dm_heap *heap);

static inline bool dm_heap_can_idle_locked(const struct dm_heap *heap)
{
	return heap->state == DM_HEAP_HELD && !heap->pinned && !heap->shared && !heap->exports;
}

static inline bool dm_heap_was_used(const struct dm_heap *heap)
{
	return atomic_read(&heap->calls) > DM_CALLS_ONE;
}

static inline void *dm_heap_data(const struct dm_heap *heap)
{
	return (void *)heap->header + DM_HEADER_SIZE;
}

static inline unsigned long dm_heap_pages(const struct dm_heap *heap)
{
	return DIV_ROUND_UP(heap->capacity, PAGE_SIZE);
}

/* Begins a call on a heap that a hold or file leads to. Fails if LHGC took it. */
static inline bool dm_heap_enter(struct dm_heap *heap)
{
	int calls = atomic_read(&heap->calls);

	do {
		if (unlikely(calls < DM_CALLS_ONE))
			return false;
	} while (!atomic_try_cmpxchg(&heap->calls, &calls, (calls + DM_CALLS_ONE) | DM_CALLS_USED));
	return true;
}

void dm_heap_last_call_left(struct dm_heap *heap);

/* Ends the call. May sleep. */
static inline void dm_heap_leave(struct dm_heap *heap)
{
	if (unlikely(atomic_sub_return(DM_CALLS_ONE, &heap->calls) < DM_CALLS_ONE))
		dm_heap_last_call_left(heap);
}

#endif
