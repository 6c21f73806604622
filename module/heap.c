// SPDX-License-Identifier: GPL-2.0-only
/*
 * A heap's life: held, then perhaps lingering or an orphan, then DEAD until
 * reclaim.c has wiped it.
 */
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "heap.h"
#include "name.h"
#include "owner.h"
#include "params.h"
#include "reclaim.h"
#include "stats.h"
#include "trace.h"

/* Under dm_block.lock. */
static struct rb_root_cached heaps = RB_ROOT_CACHED;
static LIST_HEAD(orphans);
u64 dm_timed_scans;

static struct dm_heap *to_heap(struct rb_node *node)
{
	return rb_entry_safe(node, struct dm_heap, node);
}

struct dm_heap *dm_heap_alloc(struct dm_owner *owner, size_t capacity)
{
	struct dm_heap *heap = kzalloc(sizeof(*heap), GFP_KERNEL_ACCOUNT);

	if (!heap)
		return NULL;
	init_rwsem(&heap->data_lock);
	atomic_set(&heap->calls, DM_CALLS_ONE | DM_CALLS_USED);
	kref_init(&heap->refs);
	heap->capacity = capacity;
	heap->slots = dm_slots_for(capacity);
	heap->gid = current_fsgid();
	heap->owner = owner;
	heap->creator = get_pid(task_tgid(current));
	heap->created_at = get_jiffies_64();
	heap->mode = 0600;
	INIT_LIST_HEAD(&heap->export_files);
	INIT_LIST_HEAD(&heap->link);
	return heap;
}

static void free_heap(struct kref *refs)
{
	struct dm_heap *heap = container_of(refs, struct dm_heap, refs);

	put_pid(heap->creator);
	kfree(heap);
}

void dm_heap_put(struct dm_heap *heap)
{
	kref_put(&heap->refs, free_heap);
}

/* The tree is sorted newest first, so a new heap's place is known without a search. */
static void add_newest(struct dm_heap *heap)
{
	struct rb_node *parent = rb_first_cached(&heaps);

	rb_link_node(&heap->node, parent, parent ? &parent->rb_left : &heaps.rb_root.rb_node);
	rb_insert_color_cached(&heap->node, &heaps, true);
}

void dm_heap_place_locked(struct dm_heap *heap, u32 slot, const char *source)
{
	struct dh_heap_header *block = dm_block.header;
	struct dh_heap_block *header = dm_slot_header(slot);

	lockdep_assert_held(&dm_block.lock);
	dm_runs_take(&dm_block.runs, slot, heap->slots);
	dm_block.heap_at[slot] = heap;
	block->blocks_count++;
	WRITE_ONCE(block->free_slots, block->free_slots - heap->slots);
	dm_stats.peak_slots = max(dm_stats.peak_slots, block->total_slots - block->free_slots);

	heap->id = ++dm_block.last_id;
	heap->slot = slot;
	heap->header = header;
	heap->owner->slots += heap->slots;
	add_newest(heap);

	header->pattern = DHBL_PATTERN;
	header->flags = DHEAP_BLOCK_USED;
	memcpy(header->source, source, DHEAP_SOURCE_MAX);
	header->capacity = heap->capacity;
	header->generation = heap->id;
	dm_heap_refresh_locked(heap);
	trace_dmemory_create(heap);
}

void dm_heap_unplace_locked(struct dm_heap *heap)
{
	struct dh_heap_header *block = dm_block.header;

	lockdep_assert_held(&dm_block.lock);
	memset(heap->header, 0, DM_HEADER_SIZE);
	heap->header = NULL;
	heap->owner->slots -= heap->slots;
	rb_erase_cached(&heap->node, &heaps);

	dm_runs_give(&dm_block.runs, heap->slot, heap->slots);
	dm_block.heap_at[heap->slot] = NULL;
	WRITE_ONCE(block->free_slots, block->free_slots + heap->slots);
	dm_heap_put(heap);
}

static struct dm_heap *get_until(struct dm_heap *heap, u64 last)
{
	if (!heap || heap->id > last)
		return NULL;
	kref_get(&heap->refs);
	return heap;
}

struct dm_heap *dm_heap_first_locked(u64 after, u64 last)
{
	struct dm_heap *heap = to_heap(heaps.rb_root.rb_node), *found = NULL;

	lockdep_assert_held(&dm_block.lock);
	while (heap) {
		if (heap->id > after)
			found = heap;
		heap = to_heap(heap->id > after ? heap->node.rb_right : heap->node.rb_left);
	}
	return get_until(found, last);
}

struct dm_heap *dm_heap_next_locked(struct dm_heap *heap, u64 last) __must_hold(&dm_block.lock)
{
	struct dm_heap *next;

	dm_block_relax_locked();
	if (heap->header)
		next = get_until(to_heap(rb_prev(&heap->node)), last);
	else
		next = dm_heap_first_locked(heap->id, last);
	dm_heap_put(heap);
	return next;
}

static void mark_dead(struct dm_heap *heap)
{
	lockdep_assert_held(&dm_block.lock);
	heap->state = DM_HEAP_DEAD;
	heap->header->flags = DHEAP_BLOCK_DEAD;
	dm_block.header->blocks_count--;
	list_del_init(&heap->link);
}

bool dm_heap_destroy_locked(struct dm_heap *heap)
{
	mark_dead(heap);
	if (atomic_sub_return(DM_CALLS_ONE, &heap->calls) >= DM_CALLS_ONE)
		return false;
	dm_reclaim_begin_locked(heap);
	return true;
}

bool dm_heap_destroy_if_unused_locked(struct dm_heap *heap)
{
	if (atomic_cmpxchg(&heap->calls, DM_CALLS_ONE, 0) != DM_CALLS_ONE)
		return false;
	mark_dead(heap);
	dm_reclaim_begin_locked(heap);
	return true;
}

bool dm_heap_close_locked(struct dm_heap *heap)
{
	trace_dmemory_close(heap);
	return dm_heap_destroy_locked(heap);
}

void dm_heap_last_call_left(struct dm_heap *heap)
{
	spin_lock(&dm_block.lock);
	dm_reclaim_begin_locked(heap);
	spin_unlock(&dm_block.lock);
	dm_reclaim(heap);
}

static void make_orphan(struct dm_heap *heap)
{
	heap->state = DM_HEAP_ORPHAN;
	list_move_tail(&heap->link, &orphans);
}

bool dm_heap_last_holder_left_locked(struct dm_heap *heap, bool closed)
{
	lockdep_assert_held(&dm_block.lock);
	if (heap->state == DM_HEAP_DEAD)
		return false;
	if (heap->name) {
		if (dm_name_start_linger_locked(heap))
			return false;
		dm_name_remove_locked(heap);
	}
	if (closed)
		return dm_heap_close_locked(heap);
	make_orphan(heap);
	trace_dmemory_orphan(heap);
	return false;
}

void dm_heap_expire_locked(struct dm_heap *heap)
{
	lockdep_assert_held(&dm_block.lock);
	if (heap->state != DM_HEAP_LINGERING || dm_name_linger_left_locked(heap))
		return;
	dm_name_remove_locked(heap);
	heap->expired = true;
	make_orphan(heap);
}

struct dm_heap *dm_heap_first_orphan_locked(void)
{
	struct dm_heap *lingering = dm_name_first_to_expire_locked();

	if (lingering)
		dm_heap_expire_locked(lingering);
	return list_first_entry_or_null(&orphans, struct dm_heap, link);
}

void dm_heap_refresh_locked(struct dm_heap *heap)
{
	lockdep_assert_held(&dm_block.lock);
	heap->header->same_count = 0;
	heap->used_at = get_jiffies_64();
	heap->used_scan = dm_timed_scans;
	if (dm_heap_can_idle_locked(heap))
		list_move_tail(&heap->link, &heap->owner->ageing);
}

void dm_heap_restart_ageing_locked(struct dm_heap *heap)
{
	if (heap->state != DM_HEAP_HELD && heap->state != DM_HEAP_LINGERING)
		return;
	list_del_init(&heap->link);
	/* The next scan may come at once, and must not count as a whole interval. */
	atomic_or(DM_CALLS_USED, &heap->calls);
	dm_heap_refresh_locked(heap);
}

bool dm_heap_is_idle_locked(const struct dm_heap *heap)
{
	unsigned int idle_scans = READ_ONCE(dm_params.idle_scans);

	lockdep_assert_held(&dm_block.lock);
	return idle_scans && dm_heap_can_idle_locked(heap) &&
	       heap->header->same_count >= idle_scans && !dm_heap_was_used(heap);
}

/* Only orphans, lingering and DEAD heaps are left, and none has an inode. */
void dm_heaps_exit(void)
{
	struct dm_heap *heap, *next;

	rbtree_postorder_for_each_entry_safe(heap, next, &heaps.rb_root, node) {
		kfree(heap->name);
		dm_heap_put(heap);
	}
}
