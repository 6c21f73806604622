// SPDX-License-Identifier: GPL-2.0-only
/* Removing a node: locking its names, judging it once more, and unlinking them. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/fsnotify.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>

#include "core/name.h"
#include "core/state.h"
#include "fs/names.h"
#include "fs/remove.h"
#include "fs/review.h"

/* A program that needs a file gone waits this often, for a millisecond, while others are at it. */
#define WAITS_MAX 50

/**
 * struct links - a node's names, and the directories that were locked for them
 * @count: of @names
 * @names: each with a reference
 * @locked: of @dirs
 * @dirs: each with a reference
 */
struct links {
	u32 count;
	struct dentry *names[DMEMORY_LINKS_MAX];
	u32 locked;
	struct dentry *dirs[DMEMORY_LINKS_MAX];
};

static bool is_locked(const struct links *links, const struct dentry *dir, const struct inode *held)
{
	for (u32 i = 0; i < links->locked; i++)
		if (links->dirs[i] == dir)
			return true;
	return d_inode(dir) == held;
}

/* Fails too if a name has moved or gone before its directory was locked. */
static bool trylock_dirs(struct links *links, const struct inode *held)
{
	for (u32 i = 0; i < links->count; i++) {
		struct dentry *dir = dget_parent(links->names[i]);

		if (!is_locked(links, dir, held) && inode_trylock(d_inode(dir)))
			links->dirs[links->locked++] = dir;
		else
			dput(dir);
		if (!is_locked(links, READ_ONCE(links->names[i]->d_parent), held) ||
		    d_unhashed(links->names[i]))
			return false;
	}
	return true;
}

static void release(struct links *links)
{
	while (links->locked) {
		inode_unlock(d_inode(links->dirs[--links->locked]));
		dput(links->dirs[links->locked]);
	}
	while (links->count)
		dput(links->names[--links->count]);
}

/* Not vfs_unlink(), which would wait for the inode's lock and ask for the caller's rights. */
void dm_remove_name(struct dentry *name)
{
	struct inode *dir = d_inode(name->d_parent), *inode = d_inode(name);

	if (S_ISDIR(inode->i_mode)) {
		dir->i_op->rmdir(dir, name);
		inode->i_flags |= S_DEAD;
	} else {
		dir->i_op->unlink(dir, name);
		fsnotify_link_count(inode);
	}
	dont_mount(name);
	/* Only unhashed, so that a walk which has the name never finds it negative. */
	d_drop(name);
	fsnotify_delete(dir, inode, name);
}

static void report_locked(struct dm_file *file, struct dm_name *path, enum dm_fate fate)
{
	dm_name_put(file->heap.name);
	file->heap.name = dm_name_get(path);
	dm_heap_change_locked(&file->heap,
			      fate == DM_EXPIRES ? DM_COLLECTED_EXPIRED : DM_COLLECTED_ABANDONED);
}

/* An open or a pin either came first and is seen, or finds the node gone. */
static struct dm_verdict condemn(struct dm_node *node, struct dm_name *path,
				 enum dm_occasion occasion, unsigned int borrowed)
{
	struct dm_file *file = dm_file_of_node(node);
	struct dm_verdict verdict;

	spin_lock(&node->mount->lock);
	dm_lock();
	verdict = dm_rule_judge_locked(node, occasion, borrowed);
	if (verdict.fate >= DM_IS_REMOVED && file)
		report_locked(file, path, verdict.fate);
	dm_unlock();
	if (verdict.fate >= DM_IS_REMOVED)
		dm_review_end_locked(node);
	spin_unlock(&node->mount->lock);
	return verdict;
}

static void tell(const struct dm_file *file, const struct dm_name *path, enum dm_fate fate,
		 const struct dm_removal *removal)
{
	static const char *const occasions[] = {
		[DM_ITS_TIME] = "after its linger time",
		[DM_A_RESTART] = "for a restart",
		[DM_FOR_ROOM] = "for room",
	};

	if (removal->report) {
		removal->report->expired += fate == DM_EXPIRES;
		removal->report->orphans += fate != DM_EXPIRES;
	}
	pr_info_ratelimited(
		"LHGC removed abandoned file \"%*pE\" on mount %u:%u %s: %llu bytes, of pid %d\n",
		path->length, path->text, MAJOR(path->device), MINOR(path->device),
		fate == DM_EXPIRES ? "from the attic" : occasions[removal->occasion],
		file->heap.capacity, pid_nr(file->heap.creator));
}

/* Under the inode's lock, which keeps out new names and entries, and those of its directories. */
static int remove_locked(struct inode *inode, const struct links *links,
			 const struct dm_removal *removal)
{
	struct dm_node *node = dm_node_of(inode);
	struct dm_verdict verdict;
	struct dm_name *path;

	if (S_ISDIR(inode->i_mode) ? !simple_empty(links->names[0]) :
				     links->count != inode->i_nlink)
		return -EEXIST;
	path = dm_names_alloc_path(inode);
	if (!path)
		return -ENOMEM;
	verdict = condemn(node, path, removal->occasion, removal->borrowed + links->count);
	if (verdict.fate < DM_IS_REMOVED) {
		dm_name_put(path);
		return verdict.kept == DMEMORY_KEPT_IN_USE ? -EBUSY : -EEXIST;
	}
	for (u32 i = 0; i < links->count; i++)
		dm_remove_name(links->names[i]);
	if (S_ISREG(inode->i_mode))
		tell(dm_file_of(inode), path, verdict.fate, removal);
	dm_name_put(path);
	return 0;
}

int dm_remove(struct inode *inode, const struct dm_removal *removal)
{
	struct links links = {};
	int err = -EAGAIN;

	links.count = dm_names_get(inode, links.names);
	if (!links.count)
		return -EEXIST;
	if (trylock_dirs(&links, removal->held) && inode_trylock(inode)) {
		err = remove_locked(inode, &links, removal);
		inode_unlock(inode);
	}
	release(&links);
	return err;
}

int dm_remove_patiently(struct inode *inode, struct dm_removal *removal)
{
	for (;;) {
		int err = dm_remove(inode, removal);

		if ((err != -EAGAIN && err != -EBUSY) || removal->waits++ >= WAITS_MAX ||
		    fatal_signal_pending(current))
			return err;
		fsleep(USEC_PER_MSEC);
	}
}

static bool would_go_locked(struct dm_node *node)
{
	struct dm_verdict verdict = dm_rule_judge_locked(node, DM_FOR_ROOM, 0);

	return verdict.fate == DM_IS_REMOVED || verdict.kept == DMEMORY_KEPT_IN_USE;
}

static bool send_instead(struct dm_file *file)
{
	struct dm_mount *mount = file->node.mount;
	bool sent = false;

	spin_lock(&mount->lock);
	if (would_go_locked(&file->node) && READ_ONCE(file->pages.mapping->nrpages) &&
	    !file->spare.aside.copy && !file->spare.aside.failure) {
		dm_spare_put_locked(&mount->shelf, &file->spare, file->heap.owner, 0);
		dm_spare_send_locked(&mount->shelf, &file->spare);
		sent = file->spare.aside.copy;
	}
	spin_unlock(&mount->lock);
	return sent;
}

static bool remove_for_room(struct inode *inode, struct dm_removal *removal)
{
	int err = dm_remove_patiently(inode, removal);
	bool goes = !err || (err == -EAGAIN && send_instead(dm_file_of(inode)));

	iput(inode);
	return goes;
}

/* Each file goes to the end of the list in turn, since the walk cannot keep the lock. */
bool dm_remove_one_for_room(struct dm_mount *mount, const struct dm_owner *owner,
			    struct dm_removal *removal)
{
	const struct dm_node *first = NULL;
	unsigned int steps = 0;
	bool goes = false;

	spin_lock(&mount->lock);
	for (u64 left = mount->inodes; left && !goes && !list_empty(&mount->abandoned); left--) {
		struct dm_node *node = list_first_entry(&mount->abandoned, struct dm_node, link);
		struct inode *inode = NULL;

		if (node == first)
			break;
		first = first ?: node;
		list_move_tail(&node->link, &mount->abandoned);
		if ((!owner || dm_file_of_node(node)->heap.owner == owner) && would_go_locked(node))
			inode = igrab(node->inode);
		if (inode) {
			spin_unlock(&mount->lock);
			goes = remove_for_room(inode, removal);
			spin_lock(&mount->lock);
		}
		dm_mount_relock_if_due(mount, &steps);
	}
	spin_unlock(&mount->lock);
	return goes;
}
