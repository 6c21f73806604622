// SPDX-License-Identifier: GPL-2.0-only
/* Choosing what goes to the attic when a mount, a cgroup or the machine lacks room. */
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "elastic/survey.h"
#include "lhgc/memory.h"
#include "lhgc/shelf.h"

/* Walks go over all piles under a spinlock. Beyond so many, owners and cgroups are not told apart. */
#define PILES_MAX 1024
#define REHOUSED_MAX 64 /* spares of one pile, in one scan */

/* Read to walk the shelves, and never held while waiting for a disk or a user. */
static DECLARE_RWSEM(shelves_lock);
static LIST_HEAD(shelves);

void dm_shelf_add(struct dm_shelf *shelf, const struct dm_shelf_ops *ops, spinlock_t *lock)
{
	shelf->ops = ops;
	shelf->lock = lock;
	INIT_LIST_HEAD(&shelf->piles);
	down_write(&shelves_lock);
	list_add_tail(&shelf->link, &shelves);
	up_write(&shelves_lock);
}

void dm_shelf_remove(struct dm_shelf *shelf)
{
	down_write(&shelves_lock);
	list_del(&shelf->link);
	up_write(&shelves_lock);
}

/* Takes over the reference to @cgroup. */
static struct dm_pile *pile_for(struct dm_shelf *shelf, const struct dm_owner *owner,
				struct mem_cgroup *cgroup)
{
	struct dm_pile *pile, *mixed = NULL;
	unsigned int count = 0;

	list_for_each_entry(pile, &shelf->piles, link) {
		if (pile->owner == owner && pile->cgroup == cgroup) {
			mem_cgroup_put(cgroup);
			return pile;
		}
		if (!pile->owner)
			mixed = pile;
		count++;
	}
	if (count >= PILES_MAX) {
		mem_cgroup_put(cgroup);
		if (mixed)
			return mixed;
		owner = NULL;
		cgroup = NULL;
	}
	pile = kzalloc(sizeof(*pile), GFP_ATOMIC | __GFP_NOWARN);
	if (!pile) {
		mem_cgroup_put(cgroup);
		return NULL;
	}
	pile->owner = owner;
	pile->cgroup = cgroup;
	list_add(&pile->link, &shelf->piles);
	return pile;
}

bool dm_spare_put_locked(struct dm_shelf *shelf, struct dm_spare *spare,
			 const struct dm_owner *owner, u64 used_at)
{
	struct mem_cgroup *cgroup;

	lockdep_assert_held(shelf->lock);
	if (spare->pile)
		return true;
	spare->pages = dm_aside_pages(&spare->aside);
	cgroup = dm_memory_living(dm_pages_cgroup(spare->aside.pages));
	spare->pile = pile_for(shelf, owner, cgroup);
	if (!spare->pile)
		return false;
	timerqueue_init(&spare->node);
	spare->node.expires = used_at;
	timerqueue_add(&spare->pile->spares, &spare->node);
	spare->pile->pages += spare->pages;
	return true;
}

static bool is_waiting(struct dm_spare *spare)
{
	return spare->pile && !RB_EMPTY_NODE(&spare->node.node);
}

static void unqueue(struct dm_spare *spare)
{
	timerqueue_del(&spare->pile->spares, &spare->node);
	spare->pile->pages -= spare->pages;
}

static void leave_pile(struct dm_spare *spare)
{
	struct dm_pile *pile = spare->pile;

	spare->pile = NULL;
	if (pile->pages || pile->leaving)
		return;
	list_del(&pile->link);
	mem_cgroup_put(pile->cgroup);
	kfree(pile);
}

void dm_spare_take_locked(struct dm_spare *spare)
{
	lockdep_assert_held(spare->aside.lock);
	if (!is_waiting(spare))
		return;
	unqueue(spare);
	leave_pile(spare);
}

void dm_spare_moved_locked(struct dm_spare *spare)
{
	lockdep_assert_held(spare->aside.lock);
	if (!spare->pile)
		return;
	spare->pile->leaving -= spare->pages;
	leave_pile(spare);
}

void dm_spare_send_locked(struct dm_shelf *shelf, struct dm_spare *spare)
{
	lockdep_assert_held(shelf->lock);
	if (!is_waiting(spare))
		return;
	unqueue(spare);
	if (shelf->ops->send_locked(spare))
		spare->pile->leaving += spare->pages;
	else
		leave_pile(spare);
}

/**
 * struct wish - whose pages would help, and what a walk has found of them
 * @owner: only this one's; NULL for anybody's
 * @cgroup: only those that are charged to this one, or below it; NULL for any
 * @leaving: how many are on their way already
 * @oldest: the shelf with the longest unused, or NULL
 * @used_at: the time of that one's last use
 */
struct wish {
	const struct dm_owner *owner;
	struct mem_cgroup *cgroup;
	u64 leaving;
	struct dm_shelf *oldest;
	ktime_t used_at;
};

static bool helps(const struct dm_pile *pile, const struct wish *wish)
{
	return (!wish->owner || pile->owner == wish->owner) &&
	       dm_memory_is_within(pile->cgroup, wish->cgroup);
}

u64 dm_shelf_pages_locked(const struct dm_shelf *shelf, const struct dm_owner *owner)
{
	const struct wish wish = { .owner = owner };
	const struct dm_pile *pile;
	u64 pages = 0;

	lockdep_assert_held(shelf->lock);
	list_for_each_entry(pile, &shelf->piles, link)
		pages += helps(pile, &wish) ? pile->pages + pile->leaving : 0;
	return pages;
}

/* Returns the longest unused that helps, or NULL. Adds what is leaving to @wish. */
static struct timerqueue_node *survey_locked(struct dm_shelf *shelf, struct wish *wish)
{
	struct timerqueue_node *oldest = NULL;
	struct dm_pile *pile;

	list_for_each_entry(pile, &shelf->piles, link) {
		struct timerqueue_node *first = timerqueue_getnext(&pile->spares);

		if (!helps(pile, wish))
			continue;
		wish->leaving += pile->leaving;
		if (first && (!oldest || first->expires < oldest->expires))
			oldest = first;
	}
	return oldest;
}

/* Sends the longest unused, unless @pages are on their way. Returns whether to go on. */
static bool send_one(struct dm_shelf *shelf, struct wish *wish, u64 pages)
{
	struct timerqueue_node *oldest;

	spin_lock(shelf->lock);
	wish->leaving = 0;
	oldest = survey_locked(shelf, wish);
	if (wish->leaving >= pages)
		oldest = NULL;
	if (oldest)
		dm_spare_send_locked(shelf, container_of(oldest, struct dm_spare, node));
	spin_unlock(shelf->lock);
	cond_resched();
	return oldest;
}

/*
 * One call sends only about DM_CHUNK_ITEMS spares. A caller that needs more waits for the disk, and
 * calls again.
 */
bool dm_shelf_send(struct dm_shelf *shelf, const struct dm_owner *owner, u64 pages)
{
	struct wish wish = { .owner = owner };

	for (unsigned int sent = 0; send_one(shelf, &wish, pages); sent++)
		if (sent == DM_CHUNK_ITEMS)
			return true;
	return wish.leaving;
}

static void survey_all(struct wish *wish)
{
	struct dm_shelf *shelf;

	wish->leaving = 0;
	wish->oldest = NULL;
	list_for_each_entry(shelf, &shelves, link) {
		const struct timerqueue_node *oldest;

		spin_lock(shelf->lock);
		oldest = survey_locked(shelf, wish);
		if (oldest && (!wish->oldest || oldest->expires < wish->used_at)) {
			wish->oldest = shelf;
			wish->used_at = oldest->expires;
		}
		spin_unlock(shelf->lock);
	}
}

/* dm_shelf_send() across all shelves, for the pages of one cgroup or, with NULL, of any. */
static bool send_from_all(struct mem_cgroup *cgroup, u64 pages)
{
	struct wish wish = { .cgroup = cgroup };

	lockdep_assert_held(&shelves_lock);
	for (unsigned int sent = 0; sent < DM_CHUNK_ITEMS; sent++) {
		survey_all(&wish);
		if (!wish.oldest || wish.leaving >= pages)
			return wish.leaving;
		send_one(wish.oldest, &wish, U64_MAX);
	}
	return true;
}

/* These two send what would let @pages more fit, and return whether any are on their way. */
static bool relieve_cgroups(struct mem_cgroup *cgroup, u64 pages)
{
	bool leaving = false;

	for (; cgroup; cgroup = parent_mem_cgroup(cgroup)) {
		u64 lack = dm_memory_cgroup_lacks(cgroup, pages);

		leaving |= lack && send_from_all(cgroup, lack);
	}
	return leaving;
}

static bool relieve_machine(u64 pages)
{
	u64 lack = dm_memory_machine_lacks(pages);

	return lack && send_from_all(NULL, lack);
}

/* The memory may well be had by other means, so nobody waits for a disk that is stuck. */
static int make_memory(struct mem_cgroup *cgroup, u64 pages)
{
	u64 began = get_jiffies_64();

	while (dm_memory_lacks(cgroup, pages) && !dm_attic_is_stuck() &&
	       !dm_attic_keeps_failing(began)) {
		struct dm_shelf *shelf;
		bool leaving;

		if (down_read_killable(&shelves_lock))
			return -EINTR;
		list_for_each_entry(shelf, &shelves, link)
			if (shelf->ops->restock)
				shelf->ops->restock(shelf);
		leaving = relieve_cgroups(cgroup, pages);
		leaving |= relieve_machine(pages);
		up_read(&shelves_lock);
		if (!leaving)
			break;
		if (dm_attic_await_change(HZ / 20))
			return -EINTR;
	}
	return 0;
}

int dm_shelves_make_memory(u64 pages)
{
	struct mem_cgroup *cgroup = get_mem_cgroup_from_mm(current->mm);
	int err = make_memory(cgroup, pages);

	mem_cgroup_put(cgroup);
	return err;
}

/* Moves some spares of a cgroup that has been removed to the pile of the one above it. */
static void rehouse_locked(struct dm_shelf *shelf, struct dm_pile *pile)
{
	const struct dm_owner *owner = pile->owner;
	bool more = pile->pages;

	for (int moved = 0; more && moved < REHOUSED_MAX; moved++) {
		struct timerqueue_node *first = timerqueue_getnext(&pile->spares);
		struct dm_spare *spare = container_of(first, struct dm_spare, node);
		struct dm_pile *home = pile_for(shelf, owner,
						dm_memory_living(dm_memory_get(pile->cgroup)));

		if (!home)
			return;
		unqueue(spare);
		more = pile->pages;
		leave_pile(spare);
		spare->pile = home;
		timerqueue_add(&home->spares, first);
		home->pages += spare->pages;
	}
}

/* Each pile in turn goes to the end of the list, since the walk cannot keep the lock. */
static void relieve_piles(struct dm_shelf *shelf)
{
	unsigned int left = 0;
	struct dm_pile *pile;

	spin_lock(shelf->lock);
	list_for_each_entry(pile, &shelf->piles, link)
		left++;
	while (left-- && !list_empty(&shelf->piles) && !dm_attic_is_crowded()) {
		struct mem_cgroup *cgroup;

		pile = list_first_entry(&shelf->piles, struct dm_pile, link);
		list_move_tail(&pile->link, &shelf->piles);
		cgroup = dm_memory_get(pile->cgroup);
		if (dm_memory_is_removed(cgroup))
			rehouse_locked(shelf, pile);
		spin_unlock(shelf->lock);
		relieve_cgroups(cgroup, 0);
		mem_cgroup_put(cgroup);
		cond_resched();
		spin_lock(shelf->lock);
	}
	spin_unlock(shelf->lock);
}

void dm_shelves_tidy(const struct dm_pass *pass)
{
	struct dm_shelf *shelf;

	down_read(&shelves_lock);
	list_for_each_entry(shelf, &shelves, link) {
		struct wish all = {};

		shelf->ops->tidy(shelf, pass);
		if (pass->only)
			continue;
		relieve_piles(shelf);
		while (pass->set_aside && send_one(shelf, &all, U64_MAX))
			if (fatal_signal_pending(current))
				break;
	}
	if (!pass->only && !dm_attic_is_crowded())
		relieve_machine(0);
	up_read(&shelves_lock);
}
