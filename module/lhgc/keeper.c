// SPDX-License-Identifier: GPL-2.0-only
/*
 * The shelf of elastic heaps (see shelf.h), under dm_lock(). It has those that are idle, that
 * linger for a hand-over, or that linger and were shared with DShareHeapFor(). A heap is checked
 * again when its turn to be sent comes, since it may have been opened or pinned meanwhile.
 */
#include <linux/slab.h>

#include "core/name.h"
#include "core/state.h"
#include "elastic/limit.h"
#include "elastic/store.h"
#include "lhgc/keeper.h"
#include "lhgc/shelf.h"

/**
 * struct dm_rest - a heap that has been on the shelf; under dm_lock()
 * @spare: its place there
 * @heap: constant
 * @charged: the owner that @spare.aside.disk_bytes are counted for
 * @tried_at: when the latest try to set it aside ended, in jiffies
 */
struct dm_rest {
	struct dm_spare spare;
	struct dm_heap *heap;
	struct dm_owner *charged;
	u64 tried_at;
};

static struct dm_shelf shelf;
static u64 attic_bytes; /* of all heaps; under dm_lock() */

static struct dm_rest *rest_of(struct dm_aside *aside)
{
	return container_of(aside, struct dm_rest, spare.aside);
}

static bool charge_locked(struct dm_aside *aside, u64 bytes)
{
	u64 share = (u64)READ_ONCE(dm_settings.elastic_max_mb) * SZ_1M * DM_ATTIC_SHARE;
	struct dm_rest *rest = rest_of(aside);
	u64 more = bytes - aside->disk_bytes;

	if (!aside->disk_bytes)
		rest->charged = rest->heap->owner;
	if (bytes > aside->disk_bytes &&
	    (attic_bytes + more > share ||
	     dm_owner_over_quota_locked(rest->charged, DM_ACCOUNT_ATTIC, more / SZ_1K,
					share / SZ_1K)))
		return false;
	attic_bytes += more;
	rest->charged->room[DM_ACCOUNT_ATTIC] += bytes / SZ_1K - aside->disk_bytes / SZ_1K;
	return true;
}

static void moved_locked(struct dm_aside *aside)
{
	struct dm_rest *rest = rest_of(aside);

	rest->tried_at = get_jiffies_64();
	dm_spare_moved_locked(&rest->spare);
	if (aside->pages_away)
		dm_limit_force_room_locked(rest->heap, dm_limit_room_for(0));
}

static int make_room_to_return(struct dm_aside *aside)
{
	struct dm_heap *heap = rest_of(aside)->heap;

	return dm_elastic_reserve(heap, heap->capacity);
}

static void report(struct dm_aside *aside, u32 event, u32 reason)
{
	struct dm_heap *heap = rest_of(aside)->heap;

	dm_lock();
	if (!dm_heap_is_gone_locked(heap))
		dm_heap_report_attic_locked(heap, event, reason);
	dm_unlock();
}

static const struct dm_aside_ops aside_ops = {
	.charge_locked = charge_locked,
	.moved_locked = moved_locked,
	.make_room = make_room_to_return,
	.report = report,
};

static bool may_go_locked(const struct dm_heap *heap)
{
	if (heap->state != DM_HEAP_LINGERING)
		return dm_heap_is_idle_locked(heap);
	return heap->named && (heap->name->hand_over || heap->name->patron) && !heap->pinned &&
	       !heap->operator_pinned;
}

static struct dm_rest *alloc_rest(struct dm_heap *heap)
{
	struct dm_rest *rest = kzalloc(sizeof(*rest), GFP_ATOMIC | __GFP_NOWARN);

	if (rest) {
		rest->heap = heap;
		rest->spare.aside = (struct dm_aside){ &aside_ops, &dm_elastic_of(heap)->pages,
						       &dm_spinlock };
	}
	return rest;
}

/* Puts the heap on the shelf if it may go. If an allocation fails, the next scan tries again. */
static void rests(struct dm_heap *heap)
{
	struct dm_elastic_heap *elastic = dm_elastic_of(heap);
	struct dm_rest *rest = elastic->rest;

	if (!may_go_locked(heap))
		return;
	if (!rest) {
		rest = alloc_rest(heap);
		/* Pairs with the READ_ONCE() of a call, which does not have dm_lock(). */
		smp_store_release(&elastic->rest, rest);
	}
	if (!rest || rest->spare.aside.copy ||
	    (rest->spare.aside.failure && time_is_after_jiffies64(rest->tried_at + DM_ATTIC_RETRY)))
		return;
	dm_spare_put_locked(&shelf, &rest->spare, heap->owner, max(heap->used_at, rest->tried_at));
}

/* With data_lock no call is under way, and each later one recalls the pages. */
static bool send_locked(struct dm_spare *spare)
{
	struct dm_heap *heap = rest_of(&spare->aside)->heap;
	bool sent;

	if (!may_go_locked(heap) || !down_write_trylock(&heap->data_lock))
		return false;
	/* A scan cannot hash what is away. */
	heap->unhashed = false;
	sent = !heap->exports && dm_aside_send_locked(&spare->aside);
	up_write(&heap->data_lock);
	return sent;
}

static void tidy(struct dm_shelf *own, const struct dm_pass *pass)
{
	struct dm_heap *heap = pass->only;

	if (!heap || !pass->set_aside)
		return;
	dm_lock();
	if (heap->store == dm_elastic_store() && dm_elastic_of(heap)->rest)
		dm_spare_send_locked(own, &dm_elastic_of(heap)->rest->spare);
	dm_unlock();
}

static const struct dm_shelf_ops shelf_ops = {
	.tidy = tidy,
	.send_locked = send_locked,
};

/* Says whether @room would not fit, and if it is for a quota, sets @owner. */
static bool lacks_room(struct dm_heap *heap, u64 room, const struct dm_owner **owner)
{
	bool lacks;
	int err;

	dm_lock();
	lacks = room > heap->room && room - heap->room > dm_limit_left_locked(heap->owner, &err);
	*owner = lacks && err == -EDQUOT ? heap->owner : NULL;
	dm_unlock();
	return lacks;
}

/*
 * Sets other heaps aside until @heap can have @room. It sends one at a time and looks again,
 * because the shelf counts resident pages, while a heap that leaves gives back its whole capacity.
 */
static void make_room(struct dm_heap *heap, u64 room)
{
	u64 began = get_jiffies_64();
	const struct dm_owner *owner;

	if (room > (u64)READ_ONCE(dm_settings.elastic_max_mb) * SZ_1K)
		return;
	while (lacks_room(heap, room, &owner))
		if (dm_attic_keeps_failing(began) || !dm_shelf_send(&shelf, owner, 1) ||
		    dm_attic_await_change(HZ / 100))
			return;
	dm_shelves_make_memory(room >> (PAGE_SHIFT - 10));
}

/* Reads and writes come here, so a heap that is in use again must not need dm_lock(). */
static int recall(struct dm_rest *rest)
{
	if (dm_aside_is_in_ram(&rest->spare.aside) && !READ_ONCE(rest->spare.pile) &&
	    !READ_ONCE(rest->spare.aside.failure))
		return 0;
	dm_lock();
	dm_spare_take_locked(&rest->spare);
	dm_aside_used_locked(&rest->spare.aside);
	dm_unlock();
	return dm_aside_recall(&rest->spare.aside);
}

static void forget(struct dm_rest *rest)
{
	dm_lock();
	dm_spare_take_locked(&rest->spare);
	dm_elastic_of(rest->heap)->rest = NULL;
	dm_unlock();
	dm_aside_forget(&rest->spare.aside);
	kfree(rest);
}

static void describe(const struct dm_rest *rest, struct dmemory_heap_info *info)
{
	dm_aside_describe_locked(&rest->spare.aside, info);
}

static const struct dm_elastic_keeper keeper = {
	.rests = rests,
	.make_room = make_room,
	.recall = recall,
	.forget = forget,
	.describe = describe,
};

int dm_keeper_init(void)
{
	dm_shelf_add(&shelf, &shelf_ops, &dm_spinlock);
	dm_elastic_set_keeper(&keeper);
	return 0;
}

void dm_keeper_exit(void)
{
	dm_shelf_remove(&shelf);
}
