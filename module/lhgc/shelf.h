/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_LHGC_SHELF_H
#define DMEMORY_LHGC_SHELF_H

/*
 * A shelf lists what may be set aside when room is short, longest unused first. Each mount has a
 * shelf for its files, and the elastic heaps share one. A file or heap on a shelf is a "spare", and
 * the spares of one owner and one cgroup form a "pile".
 *
 * Making room looks only at the shelves, so its cost does not depend on how many files and heaps
 * there are.
 */

#include <linux/timerqueue.h>

#include "attic/attic.h"
#include "core/heap.h"

/* A mount's files, or all elastic heaps, may take this many times their room in the attic. */
#define DM_ATTIC_SHARE 4

struct dm_shelf;
struct mem_cgroup;

/**
 * struct dm_pile - the part of a shelf that one owner has and one cgroup is charged for
 * @link: in its shelf's list
 * @owner: constant, like @cgroup; NULL in the pile for all that found no other
 * @cgroup: with a reference; NULL if it is not known
 * @spares: by the time of their last use or failed try, so that one which cannot leave goes last
 * @pages: what these have
 * @leaving: the pages of those that have been sent, and are still in RAM
 */
struct dm_pile {
	struct list_head link;
	const struct dm_owner *owner;
	struct mem_cgroup *cgroup;
	struct timerqueue_head spares;
	u64 pages;
	u64 leaving;
};

/**
 * struct dm_spare - a file's or heap's place on a shelf; under the shelf's lock
 * @aside: its pages
 * @pile: where it is counted, or NULL
 * @node: in pile->spares until it is sent
 * @pages: what it is counted for
 */
struct dm_spare {
	struct dm_aside aside;
	struct dm_pile *pile;
	struct timerqueue_node node;
	unsigned long pages;
};

/**
 * struct dm_pass - one pass of LHGC
 * @asked: somebody asked for it, and so it looks at everything, whatever that costs
 * @set_aside: DMEMORY_COLLECT_SET_ASIDE
 * @only: the heap or file that it is about, or NULL for all
 * @report: where it counts what it removes, or NULL
 */
struct dm_pass {
	bool asked;
	bool set_aside;
	struct dm_heap *only;
	struct dmemory_collect_report *report;
};

/**
 * struct dm_shelf_ops - what the owner of a shelf does
 * @restock: optional: puts on the shelf what has come to belong there. It may sleep, but
 *	it runs in page faults too, and so must not wait for any user.
 * @tidy: its own part of a pass
 * @send_locked: calls dm_aside_send_locked() if the spare may still go
 */
struct dm_shelf_ops {
	void (*restock)(struct dm_shelf *shelf);
	void (*tidy)(struct dm_shelf *shelf, const struct dm_pass *pass);
	bool (*send_locked)(struct dm_spare *spare);
};

/**
 * struct dm_shelf - see above
 * @ops: constant, like @lock
 * @lock: its owner's, over @piles and all that is in them. Here, "_locked" means this one.
 * @piles: see above
 * @link: in the list of all shelves
 */
struct dm_shelf {
	const struct dm_shelf_ops *ops;
	spinlock_t *lock; /* see above */
	struct list_head piles;
	struct list_head link;
};

void dm_shelf_add(struct dm_shelf *shelf, const struct dm_shelf_ops *ops, spinlock_t *lock);

/* Once this returns, LHGC is not at work in the shelf, and will not come again. */
void dm_shelf_remove(struct dm_shelf *shelf);

/* Puts pages that are in RAM on the shelf, unless they are. Returns false for want of memory. */
bool dm_spare_put_locked(struct dm_shelf *shelf, struct dm_spare *spare,
			 const struct dm_owner *owner, u64 used_at);

/* Takes it off, unless it has been sent. */
void dm_spare_take_locked(struct dm_spare *spare);

/* For aside->ops->moved_locked(). */
void dm_spare_moved_locked(struct dm_spare *spare);

/* Sends it to the attic, if it is on the shelf and may go. Otherwise it is taken off. */
void dm_spare_send_locked(struct dm_shelf *shelf, struct dm_spare *spare);

/* The pages that are on the shelf or leaving it: those of @owner, or of anybody for NULL. */
u64 dm_shelf_pages_locked(const struct dm_shelf *shelf, const struct dm_owner *owner);

/*
 * Sends the longest unused of @owner's, or of anybody's for NULL, until @pages are on their
 * way. Returns whether any are.
 */
bool dm_shelf_send(struct dm_shelf *shelf, const struct dm_owner *owner, u64 pages);

/*
 * Sets aside from all shelves until @pages more would fit the caller's cgroup and the machine,
 * or nothing that helps is left. Fails only with -EINTR.
 */
int dm_shelves_make_memory(u64 pages);

/* The shelves' part of a pass of LHGC. It does not wait for the disk. */
void dm_shelves_tidy(const struct dm_pass *pass);

#endif
