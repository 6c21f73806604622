// SPDX-License-Identifier: GPL-2.0-only
/* From a DEAD heap to free slots. */
#include <linux/wait.h>

#include "heap.h"
#include "pages.h"
#include "reclaim.h"
#include "reservation.h"

/* Under dm_block.lock; both in order of heap->ticket. */
static LIST_HEAD(under_way);
static LIST_HEAD(postponed);
static u64 last_ticket;

static DECLARE_WAIT_QUEUE_HEAD(progress);

static void enqueue(struct dm_heap *heap, struct list_head *queue)
{
	lockdep_assert_held(&dm_block.lock);
	heap->ticket = ++last_ticket;
	list_add_tail(&heap->link, queue);
}

/* The first heap in @queue, unless it came after @ticket. */
static struct dm_heap *first_until(struct list_head *queue, u64 ticket)
{
	struct dm_heap *heap = list_first_entry_or_null(queue, struct dm_heap, link);

	return heap && heap->ticket <= ticket ? heap : NULL;
}

void dm_reclaim_begin_locked(struct dm_heap *heap)
{
	atomic64_sub(heap->header->alloc_head, &dm_block.used);
	WRITE_ONCE(heap->header->alloc_head, 0);
	heap->header->size = 0;
	enqueue(heap, &under_way);
}

static bool wipe(struct dm_heap *heap)
{
	bool reusable;

	/* No call is left, so this waits at most for LHGC to hash or move the heap. */
	if (down_write_killable(&heap->data_lock))
		return false;
	reusable = !heap->inode || dm_pages_detach(heap);
	if (reusable)
		dm_block_wipe(dm_heap_data(heap), heap->dirty);
	up_write(&heap->data_lock);
	return reusable;
}

void dm_reclaim_for(struct dm_heap *heap, struct dm_reservation *room)
{
	bool wiped = wipe(heap);

	spin_lock(&dm_block.lock);
	list_del(&heap->link);
	if (wiped) {
		if (room)
			dm_reservation_add_locked(room, heap->slots);
		dm_heap_unplace_locked(heap);
	} else {
		enqueue(heap, &postponed);
	}
	spin_unlock(&dm_block.lock);
	if (wq_has_sleeper(&progress))
		wake_up_all(&progress);
}

void dm_reclaim(struct dm_heap *heap)
{
	dm_reclaim_for(heap, NULL);
}

void dm_reclaim_retry_locked(void) __must_hold(&dm_block.lock)
{
	u64 ticket = last_ticket;
	struct dm_heap *heap;

	while ((heap = first_until(&postponed, ticket))) {
		list_del(&heap->link);
		enqueue(heap, &under_way);
		spin_unlock(&dm_block.lock);
		dm_reclaim(heap);
		cond_resched();
		spin_lock(&dm_block.lock);
	}
}

static bool done_until(u64 ticket)
{
	bool done;

	spin_lock(&dm_block.lock);
	done = !first_until(&under_way, ticket);
	spin_unlock(&dm_block.lock);
	return done;
}

bool dm_reclaim_wait_locked(void) __must_hold(&dm_block.lock)
{
	u64 ticket = last_ticket;

	if (list_empty(&under_way))
		return false;
	spin_unlock(&dm_block.lock);
	wait_event_killable(progress, done_until(ticket));
	spin_lock(&dm_block.lock);
	return true;
}
