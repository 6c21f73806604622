// SPDX-License-Identifier: GPL-2.0-only
/* Noting what happens to nodes, and when each is to be judged. */
#include <linux/pid.h>
#include <linux/sched/signal.h>

#include "fs/creator.h"
#include "fs/review.h"

/* Takes over the caller's use of @creator, which is the caller's own process. */
static void set_creator_locked(struct dm_node *node, struct dm_creator *creator)
{
	list_del(&node->link);
	dm_creator_put_locked(node->creator);
	node->creator = creator;
	/* A process counts as ended while its last thread is still closing its files. */
	list_add_tail(&node->link, creator->task ? &creator->nodes : &node->mount->fresh);
}

int dm_review_begin(struct dm_node *node)
{
	struct dm_creator *creator = dm_creator_get(node->mount);

	if (!creator)
		return -ENOMEM;
	spin_lock(&node->mount->lock);
	set_creator_locked(node, creator);
	spin_unlock(&node->mount->lock);
	return 0;
}

void dm_review_at_locked(struct dm_node *node, u64 time)
{
	lockdep_assert_held(&node->mount->lock);
	if (!RB_EMPTY_NODE(&node->due.node))
		timerqueue_del(&node->mount->due, &node->due);
	if (time == U64_MAX)
		return;
	node->due.expires = time;
	timerqueue_add(&node->mount->due, &node->due);
}

void dm_review_end_locked(struct dm_node *node)
{
	struct dm_file *file = dm_file_of_node(node);

	node->gone = true;
	dm_review_at_locked(node, U64_MAX);
	list_del_init(&node->link);
	dm_creator_put_locked(node->creator);
	node->creator = NULL;
	if (!file)
		return;
	dm_spare_take_locked(&file->spare);
	dm_creator_put_locked(file->refused);
	file->refused = NULL;
}

void dm_review_touch_locked(struct dm_node *node)
{
	struct dm_file *file = dm_file_of_node(node);

	if (!node->creator || !dm_creator_has_ended_locked(node->mount, node->creator))
		return;
	list_move_tail(&node->link, &node->mount->fresh);
	if (file)
		dm_spare_take_locked(&file->spare);
}

void dm_review_touch(struct dm_node *node)
{
	spin_lock(&node->mount->lock);
	dm_review_touch_locked(node);
	spin_unlock(&node->mount->lock);
}

void dm_review_touch_all_locked(struct dm_mount *mount)
{
	lockdep_assert_held(&mount->lock);
	list_splice_tail_init(&mount->abandoned, &mount->fresh);
	list_splice_tail_init(&mount->judged, &mount->fresh);
}

/*
 * The VFS changes the name a moment later. A verdict on the old name that comes between can only
 * leave the node where it is for longer, since a removal locks the names and judges again.
 */
void dm_review_rename(struct dm_node *node)
{
	struct dm_mount *mount = node->mount;

	spin_lock(&mount->lock);
	node->namer = current_fsuid();
	if (S_ISDIR(node->inode->i_mode))
		dm_review_touch_all_locked(mount);
	dm_review_touch_locked(node);
	spin_unlock(&mount->lock);
}

struct dm_verdict dm_review_locked(struct dm_node *node)
{
	struct dm_verdict verdict = dm_rule_judge_locked(node, DM_ITS_TIME, 0);
	struct dm_file *file = dm_file_of_node(node);
	struct dm_mount *mount = node->mount;
	bool abandoned = dm_mount_guesses(mount) && verdict.flags;

	if (node->creator && !node->creator->task)
		list_move_tail(&node->link, abandoned ? &mount->abandoned : &mount->judged);
	if (file && !verdict.is_spare)
		dm_spare_take_locked(&file->spare);
	else if (file && !dm_spare_put_locked(&mount->shelf, &file->spare, file->heap.owner,
					      max(node->used_at, file->tried_at)))
		verdict.again_at = get_jiffies_64() + 1;
	dm_review_at_locked(node, verdict.fate == DM_STAYS ? verdict.again_at : 0);
	return verdict;
}

void dm_review_mount(struct dm_mount *mount)
{
	unsigned int steps = 0;

	dm_creators_poll(mount);
	spin_lock(&mount->lock);
	/* Others keep adding to the list, so the walk ends by count. */
	for (u64 left = mount->inodes; left && !list_empty(&mount->fresh); left--) {
		dm_review_locked(list_first_entry(&mount->fresh, struct dm_node, link));
		dm_mount_relock_if_due(mount, &steps);
	}
	spin_unlock(&mount->lock);
}

/*
 * Makes the caller the file's creator. A restarted program that opens its killed predecessor's file
 * with O_CREAT must not have it set aside or removed because of that earlier kill.
 */
static int take_over(struct dm_file *file)
{
	struct dm_creator *creator = dm_creator_get(file->node.mount);

	if (!creator)
		return -ENOMEM;
	spin_lock(&file->node.mount->lock);
	set_creator_locked(&file->node, creator);
	file->creator_mapped = false;
	file->brought_back = false;

	dm_lock();
	put_pid(file->heap.creator);
	file->heap.creator = get_pid(task_tgid(current));
	strscpy_pad(file->heap.header->source, current->comm, TASK_COMM_LEN);
	dm_unlock();
	spin_unlock(&file->node.mount->lock);
	return 0;
}

int dm_review_open(struct dm_file *file, bool owner_creates)
{
	struct dm_node *node = &file->node;
	bool restarts;
	int err;

	spin_lock(&node->mount->lock);
	if (node->gone) {
		spin_unlock(&node->mount->lock);
		return -ESTALE;
	}
	file->opens++;
	file->brought_back |= !!file->spare.aside.pages_away;
	dm_spare_take_locked(&file->spare);
	dm_aside_used_locked(&file->spare.aside);
	if (dm_creator_is_caller_locked(file->refused)) {
		dm_creator_put_locked(file->refused);
		file->refused = NULL;
	}
	restarts = owner_creates && dm_rule_creator_failed_locked(file);
	spin_unlock(&node->mount->lock);

	err = restarts ? take_over(file) : 0;
	if (err)
		dm_review_close(file);
	return err;
}

void dm_review_close(struct dm_file *file)
{
	spin_lock(&file->node.mount->lock);
	file->opens--;
	file->node.used_at = get_jiffies_64();
	dm_review_touch_locked(&file->node);
	spin_unlock(&file->node.mount->lock);
}
