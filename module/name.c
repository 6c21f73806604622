// SPDX-License-Identifier: GPL-2.0-only
/* Names, who may use them, and linger times. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/slab.h>
#include <dmemory/records.h>

#include "hold.h"
#include "name.h"
#include "owner.h"
#include "reclaim.h"

/* Under dm_block.lock. */
static struct rb_root names = RB_ROOT;
static struct timerqueue_head deadlines;

static struct dm_name *to_name(const struct rb_node *node)
{
	return rb_entry(node, struct dm_name, node);
}

static int compare_text(const void *text, const struct rb_node *node)
{
	return strcmp(text, to_name(node)->text);
}

static bool name_less(struct rb_node *node, const struct rb_node *other)
{
	return compare_text(to_name(node)->text, other) < 0;
}

/* A name goes the moment its linger time does, not at the next scan. */
static struct dm_heap *find_named(const char *text)
{
	struct rb_node *node = rb_find(text, &names, compare_text);
	struct dm_heap *heap;

	lockdep_assert_held(&dm_block.lock);
	if (!node)
		return NULL;
	heap = to_name(node)->heap;
	dm_heap_expire_locked(heap);
	return heap->name ? heap : NULL;
}

static void stop_linger(struct dm_heap *heap)
{
	if (heap->state == DM_HEAP_LINGERING)
		timerqueue_del(&deadlines, &heap->name->deadline);
}

void dm_name_remove_locked(struct dm_heap *heap)
{
	lockdep_assert_held(&dm_block.lock);
	stop_linger(heap);
	rb_erase(&heap->name->node, &names);
	kfree(heap->name);
	heap->name = NULL;
}

/* Returns the heap if nothing else kept it, and so it needs dm_reclaim(). */
static struct dm_heap *take_name_from(struct dm_heap *heap)
{
	dm_name_remove_locked(heap);
	return heap->state == DM_HEAP_LINGERING && dm_heap_close_locked(heap) ? heap : NULL;
}

bool dm_name_start_linger_locked(struct dm_heap *heap)
{
	struct dm_name *name = heap->name;
	u64 linger_ms = min_t(u64, name->linger_ms, KTIME_MAX / NSEC_PER_MSEC);

	lockdep_assert_held(&dm_block.lock);
	if (!linger_ms)
		return false;
	name->deadline.expires = ktime_add_safe(ktime_get(), ms_to_ktime(linger_ms));
	timerqueue_add(&deadlines, &name->deadline);
	heap->state = DM_HEAP_LINGERING;
	return true;
}

u64 dm_name_linger_left_locked(const struct dm_heap *heap)
{
	s64 left;

	lockdep_assert_held(&dm_block.lock);
	if (heap->name->linger_ms == DHEAP_LINGER_FOREVER)
		return DHEAP_LINGER_FOREVER;
	left = ktime_sub(heap->name->deadline.expires, ktime_get());
	return left > 0 ? DIV_ROUND_UP_ULL(left, NSEC_PER_MSEC) : 0;
}

struct dm_heap *dm_name_first_to_expire_locked(void)
{
	struct timerqueue_node *first = timerqueue_getnext(&deadlines);

	lockdep_assert_held(&dm_block.lock);
	return first ? container_of(first, struct dm_name, deadline)->heap : NULL;
}

static bool is_callers(const struct dm_heap *heap)
{
	return uid_eq(heap->owner->uid, current_fsuid());
}

bool dm_name_mode_allows_locked(const struct dm_heap *heap, int mask)
{
	umode_t mode = heap->mode;

	if (is_callers(heap))
		mode >>= 6;
	else if (in_group_p(heap->gid))
		mode >>= 3;
	return !(mask & ~mode);
}

/* capable() neither sleeps nor allocates with GFP_KERNEL, so these may run under the lock. */
static bool may_open(const struct dm_heap *heap, bool read_only)
{
	return dm_name_mode_allows_locked(heap, read_only ? MAY_READ : MAY_READ | MAY_WRITE) ||
	       (read_only && capable(CAP_DAC_READ_SEARCH)) || capable(CAP_DAC_OVERRIDE);
}

static bool may_unlink(const struct dm_heap *heap)
{
	return is_callers(heap) || capable(CAP_SYS_ADMIN);
}

/* @old is the heap that has the name now, if any. */
static int check_share(const struct dm_hold *hold, const struct dm_heap *old, bool replace)
{
	if (hold->read_only)
		return -EACCES;
	if (!is_callers(hold->heap))
		return -EPERM;
	if (hold->heap->name && hold->heap != old)
		return -EEXIST;
	if (!old)
		return 0;
	if (replace)
		return may_unlink(old) ? 0 : -EPERM;
	/* A publisher that restarts gets its name back. */
	return is_callers(old) && !old->name->linger_ms && !old->sharer ? 0 : -EEXIST;
}

static void give_name(struct dm_hold *hold, struct dm_name *name, umode_t mode)
{
	struct dm_heap *heap = hold->heap;

	name->heap = heap;
	rb_add(&name->node, &names, name_less);
	heap->name = name;
	heap->mode = mode;
	heap->sharer = hold;
	heap->shared = true;
	dm_heap_restart_ageing_locked(heap);
}

int dm_name_share(struct dm_holder *holder, u64 generation, const char *text, umode_t mode,
		  u64 linger_ms, bool replace)
{
	size_t size = strlen(text) + 1;
	struct dm_name *name = kmalloc(struct_size(name, text, size), GFP_KERNEL_ACCOUNT);
	struct dm_heap *old, *dead = NULL;
	struct dm_hold *hold;
	int err;

	if (!name)
		return -ENOMEM;
	name->linger_ms = linger_ms;
	timerqueue_init(&name->deadline);
	memcpy(name->text, text, size);

	spin_lock(&dm_block.lock);
	hold = dm_hold_find_locked(holder, generation);
	old = find_named(text);
	err = IS_ERR(hold) ? PTR_ERR(hold) : check_share(hold, old, replace);
	if (!err) {
		if (old)
			dead = take_name_from(old);
		give_name(hold, name, mode);
	}
	spin_unlock(&dm_block.lock);

	if (err)
		kfree(name);
	if (dead)
		dm_reclaim(dead);
	return err;
}

int dm_name_open(struct dm_holder *holder, const char *text, bool read_only, struct dh_heap *handle)
{
	struct dm_own_hold *own = kzalloc(sizeof(*own), GFP_KERNEL_ACCOUNT);
	struct dm_heap *heap;
	int err;

	if (!own)
		return -ENOMEM;
	own->hold.read_only = read_only;

	spin_lock(&dm_block.lock);
	heap = find_named(text);
	if (!heap)
		err = -ENOENT;
	else if (!may_open(heap, read_only))
		err = -EACCES;
	else
		err = dm_hold_check_limit_locked(holder);
	if (!err) {
		stop_linger(heap);
		heap->state = DM_HEAP_HELD;
		dm_block.last_id++;
		dm_hold_add_locked(holder, own, heap, handle);
	}
	spin_unlock(&dm_block.lock);

	if (err)
		kfree(own);
	return err;
}

int dm_name_unlink(const char *text)
{
	struct dm_heap *heap, *dead = NULL;
	int err = 0;

	spin_lock(&dm_block.lock);
	heap = find_named(text);
	if (!heap)
		err = -ENOENT;
	else if (!may_unlink(heap))
		err = -EPERM;
	else
		dead = take_name_from(heap);
	spin_unlock(&dm_block.lock);

	if (dead)
		dm_reclaim(dead);
	return err;
}
