// SPDX-License-Identifier: GPL-2.0-only
/* Holds: what ties holders to heaps. */
#include <linux/slab.h>
#include <dmemory/ioctl.h>

#include "hold.h"
#include "name.h"
#include "owner.h"
#include "reclaim.h"

static struct dm_own_hold *to_own(struct dm_hold *hold)
{
	return container_of(hold, struct dm_own_hold, hold);
}

static struct dm_hold *to_hold(struct rb_node *node)
{
	return node ? &rb_entry(node, struct dm_own_hold, node)->hold : NULL;
}

/* The index of the first inherited hold from @generation on. */
static u32 inherited_from(const struct dm_holder *holder, u64 generation)
{
	u32 low = 0, high = holder->inherited_count;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (holder->inherited[middle].generation < generation)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct dm_hold *find_inherited(struct dm_holder *holder, u64 generation)
{
	u32 index = inherited_from(holder, generation);
	struct dm_hold *hold;

	if (index == holder->inherited_count)
		return NULL;
	hold = &holder->inherited[index];
	return hold->generation == generation && hold->holder ? hold : NULL;
}

struct dm_hold *dm_hold_lookup(struct dm_holder *holder, u64 generation)
{
	struct rb_node *node = holder->own.rb_root.rb_node;

	while (node && to_hold(node)->generation != generation)
		node = to_hold(node)->generation < generation ? node->rb_left : node->rb_right;
	return to_hold(node) ?: find_inherited(holder, generation);
}

/* The holder's oldest own hold from @generation on. */
static struct dm_hold *own_from(const struct dm_holder *holder, u64 generation)
{
	struct rb_node *node = holder->own.rb_root.rb_node, *found = NULL;

	while (node) {
		bool late_enough = to_hold(node)->generation >= generation;

		if (late_enough)
			found = node;
		node = late_enough ? node->rb_right : node->rb_left;
	}
	return to_hold(found);
}

static bool is_collected(const struct dm_hold *hold)
{
	/* A heap is DEAD a little before dm_holds_revoke_locked() comes to each hold. */
	return !hold->heap || hold->heap->state == DM_HEAP_DEAD;
}

struct dm_hold *dm_hold_find_locked(struct dm_holder *holder, u64 generation)
{
	struct dm_hold *hold = dm_hold_lookup(holder, generation);

	lockdep_assert_held(&dm_block.lock);
	if (!hold)
		return ERR_PTR(-ESTALE);
	return is_collected(hold) ? ERR_PTR(-EIDRM) : hold;
}

int dm_hold_check_limit_locked(const struct dm_holder *holder)
{
	if (holder->held >= DMEMORY_HOLDS_MAX)
		return -EMFILE;
	return dm_owner_may_hold_locked(holder->user, 1) ? 0 : -ENOMEM;
}

void dm_hold_add_locked(struct dm_holder *holder, struct dm_own_hold *own, struct dm_heap *heap,
			struct dh_heap *handle)
{
	struct rb_node *newest = rb_first_cached(&holder->own);
	struct dm_hold *hold = &own->hold;

	lockdep_assert_held(&dm_block.lock);
	hold->generation = dm_block.last_id;
	hold->heap = heap;
	hold->holder = holder;
	hlist_add_head(&hold->link, &heap->holds);
	heap->holders++;
	holder->held++;
	holder->user->holds++;

	spin_lock(&holder->lock);
	rb_link_node(&own->node, newest, newest ? &newest->rb_left : &holder->own.rb_root.rb_node);
	rb_insert_color_cached(&own->node, &holder->own, true);
	spin_unlock(&holder->lock);

	handle->slot = heap->slot;
	handle->magic = DHEAP_MAGIC;
	handle->generation = hold->generation;
}

/* Another copy of @hold, which would be its neighbour; or NULL. */
static struct dm_hold *copy_of(struct dm_hold *hold)
{
	struct dm_hold *other = hlist_entry_safe(hold->link.next, struct dm_hold, link);

	if (other && other->generation == hold->generation)
		return other;
	if (hold->heap->holds.first == &hold->link)
		return NULL;
	other = container_of(hold->link.pprev, struct dm_hold, link.next);
	return other->generation == hold->generation ? other : NULL;
}

/* Takes @hold off its list. Returns true if its heap then needs dm_reclaim(). */
static __always_inline bool unlist(struct dm_holder *holder, struct dm_hold *hold, bool closed)
{
	struct dm_heap *heap = hold->heap;

	if (unlikely(!heap)) {
		list_del(&hold->collected);
		holder->collected_count--;
		return false;
	}
	if (unlikely(heap->sharer == hold))
		heap->sharer = copy_of(hold);
	hlist_del(&hold->link);
	holder->held--;
	return !--heap->holders && dm_heap_last_holder_left_locked(heap, closed);
}

/* Returns the heap if it then needs dm_reclaim(). */
static struct dm_heap *end_hold(struct dm_hold *hold, bool closed)
{
	struct dm_holder *holder = hold->holder;
	struct dm_heap *dead;

	/* Out of the table first: a call that finds a hold on a DEAD heap blames LHGC. */
	spin_lock(&holder->lock);
	holder->recent[hold->generation % DM_RECENT_HOLDS] = NULL;
	hold->holder = NULL;
	if (!hold->inherited)
		rb_erase_cached(&to_own(hold)->node, &holder->own);
	spin_unlock(&holder->lock);

	dead = unlist(holder, hold, closed) ? hold->heap : NULL;
	if (!hold->inherited) {
		holder->user->holds--;
		kfree(to_own(hold));
	}
	return dead;
}

int dm_hold_close(struct dm_holder *holder, u64 generation)
{
	struct dm_heap *dead = NULL;
	struct dm_hold *hold;
	int err = -ESTALE;

	spin_lock(&dm_block.lock);
	hold = dm_hold_lookup(holder, generation);
	if (hold) {
		err = is_collected(hold) ? -EIDRM : 0;
		dead = end_hold(hold, true);
	}
	spin_unlock(&dm_block.lock);
	if (dead)
		dm_reclaim(dead);
	return err;
}

int dm_hold_pin(struct dm_holder *holder, u64 generation, bool pinned)
{
	struct dm_hold *hold;

	spin_lock(&dm_block.lock);
	hold = dm_hold_find_locked(holder, generation);
	if (!IS_ERR(hold)) {
		hold->heap->pinned = pinned;
		dm_heap_restart_ageing_locked(hold->heap);
	}
	spin_unlock(&dm_block.lock);
	return PTR_ERR_OR_ZERO(hold);
}

static void list_as_collected(struct dm_hold *hold)
{
	struct dm_holder *holder = hold->holder;

	list_add_tail(&hold->collected, &holder->collected);
	if (++holder->collected_count > DMEMORY_COLLECTED_MAX)
		end_hold(list_first_entry(&holder->collected, struct dm_hold, collected), false);
}

void dm_holds_revoke_locked(struct dm_heap *heap) __must_hold(&dm_block.lock)
{
	for (u32 done = 1; !hlist_empty(&heap->holds); done++) {
		struct dm_hold *hold = hlist_entry(heap->holds.first, struct dm_hold, link);

		unlist(hold->holder, hold, false);
		spin_lock(&hold->holder->lock);
		hold->heap = NULL;
		spin_unlock(&hold->holder->lock);
		list_as_collected(hold);
		if (done % DM_CHUNK_HOLDS == 0)
			dm_block_relax_locked();
	}
}

bool dm_holds_may_be_stopped_locked(const struct dm_heap *heap)
{
	struct dm_hold *hold;

	/* Asking them all would let a user who copies holds slow every scan. */
	if (heap->holders > DM_CHUNK_HOLDS)
		return true;
	hlist_for_each_entry(hold, &heap->holds, link)
		if (dm_holder_is_stopped_locked(hold->holder))
			return true;
	return false;
}

static __always_inline void inherit(struct dm_holder *copy, struct dm_hold *hold)
{
	struct dm_hold *twin = &copy->inherited[copy->inherited_count++];

	twin->generation = hold->generation;
	twin->holder = copy;
	twin->read_only = hold->read_only;
	twin->inherited = true;
	if (unlikely(is_collected(hold))) {
		twin->heap = NULL;
		list_as_collected(twin);
		return;
	}
	twin->heap = hold->heap;
	hlist_add_behind(&twin->link, &hold->link);
	twin->heap->holders++;
	copy->held++;
}

/* Holds may end while the lock is let go, and those after @last are not copied. */
static void inherit_all(struct dm_holder *copy, struct dm_holder *holder, u64 last)
	__must_hold(&dm_block.lock)
{
	struct dm_hold *hold;

	for (u32 i = 0; i < holder->inherited_count; i++) {
		if (holder->inherited[i].holder)
			inherit(copy, &holder->inherited[i]);
		if ((i + 1) % DM_CHUNK_HOLDS == 0)
			dm_block_relax_locked();
	}
	for (hold = own_from(holder, 0); hold && hold->generation <= last;) {
		u64 generation = hold->generation;

		inherit(copy, hold);
		if (copy->inherited_count % DM_CHUNK_HOLDS) {
			hold = to_hold(rb_prev(&to_own(hold)->node));
		} else {
			dm_block_relax_locked();
			hold = own_from(holder, generation + 1);
		}
	}
}

int dm_holds_copy(struct dm_holder *copy, struct dm_holder *holder)
{
	struct dm_owner *caller = dm_owner_current();
	bool allowed;
	u32 count;
	u64 last;

	if (!caller)
		return -ENOMEM;
	copy->user = caller;
	spin_lock(&dm_block.lock);
	count = holder->held + holder->collected_count;
	last = dm_block.last_id;
	allowed = dm_owner_may_hold_locked(copy->user, count);
	if (allowed) {
		copy->user->holds += count;
		copy->inherited_room = count;
	}
	spin_unlock(&dm_block.lock);
	if (!allowed)
		return -ENOMEM;

	copy->inherited = kvmalloc_array(count, sizeof(*copy->inherited), GFP_KERNEL_ACCOUNT);
	if (!copy->inherited)
		return -ENOMEM;
	spin_lock(&dm_block.lock);
	inherit_all(copy, holder, last);
	spin_unlock(&dm_block.lock);
	return 0;
}

void dm_holds_abandon(struct dm_holder *holder)
{
	struct dm_hold *hold;

	spin_lock(&dm_block.lock);
	for (u32 i = 0; i < holder->inherited_count; i++) {
		if (holder->inherited[i].holder)
			unlist(holder, &holder->inherited[i], false);
		if ((i + 1) % DM_CHUNK_HOLDS == 0)
			dm_block_relax_locked();
	}
	/* Oldest first, which is the order in which LHGC will take the orphans. */
	while ((hold = to_hold(rb_last(&holder->own.rb_root)))) {
		end_hold(hold, false);
		dm_block_relax_locked();
	}
	holder->user->holds -= holder->inherited_room;
	spin_unlock(&dm_block.lock);
	kvfree(holder->inherited);
}
