// SPDX-License-Identifier: GPL-2.0-only
/*
 * No system call says whether a program that has ended wants its files back. So by default
 * only what is known to be garbage is removed, and what may be wanted is set aside.
 */
#include <linux/cred.h>

#include "fs/creator.h"
#include "fs/names.h"
#include "fs/rule.h"

/* A node whose creator has ended, and that nobody has open. */
struct trial {
	struct dm_node *node;
	struct dm_file *file;
	struct dm_names names;
	unsigned int borrowed;
	u64 now;
	struct dm_verdict verdict;
};

/* Says whether @time has come. If not, the node is judged again then. */
static bool has_come(struct trial *trial, u64 time)
{
	if (time > trial->now)
		trial->verdict.again_at = min(trial->verdict.again_at, time);
	return time <= trial->now;
}

static u64 unused_for(const struct trial *trial, u32 seconds)
{
	return max(trial->node->used_at, trial->node->creator->ended_at) + (u64)seconds * HZ;
}

static bool has_lingered(struct trial *trial)
{
	trial->verdict.linger_ends_at = unused_for(trial, trial->node->mount->options.linger_s);
	return has_come(trial, trial->verdict.linger_ends_at);
}

/* Nothing tells of the end of these hindrances, so each scan asks again. */
static u32 until_next_scan(struct trial *trial, u32 kept)
{
	has_come(trial, trial->now + 1);
	return kept;
}

/* What keeps any node from being removed, as a DMEMORY_KEPT_*. */
static u32 hindrance(struct trial *trial, bool needs_empty_group)
{
	if (trial->names.fixed || sb_rdonly(trial->node->inode->i_sb)) {
		trial->verdict.linger_ends_at = U64_MAX;
		return until_next_scan(trial, trial->names.fixed ? DMEMORY_KEPT_STICKY :
								   DMEMORY_KEPT_POLICY);
	}
	/* A parent may still be about to open what its worker made. */
	if (needs_empty_group && !dm_creator_left_empty_group_locked(trial->node->creator))
		return until_next_scan(trial, DMEMORY_KEPT_GROUP);
	/* The entries of a directory refer to its name too, so one that has any stays. */
	if (trial->names.borrowed > trial->borrowed)
		return until_next_scan(trial, DMEMORY_KEPT_IN_USE);
	return DMEMORY_KEPT_NONE;
}

static u32 check_creator_for_guess(struct dm_file *file)
{
	struct dm_mount *mount = file->node.mount;

	if (!file->creator_mapped)
		return DMEMORY_KEPT_UNMAPPED;
	if (file->synced)
		return DMEMORY_KEPT_SYNCED;
	if (!dm_creator_has_ended_locked(mount, file->node.creator))
		return DMEMORY_KEPT_CREATOR_ALIVE;
	if (!dm_creator_signal_locked(file->node.creator) &&
	    mount->options.collect != DM_COLLECT_EXITED)
		return DMEMORY_KEPT_CREATOR_EXITED;
	return DMEMORY_KEPT_NONE;
}

bool dm_rule_creator_failed_locked(struct dm_file *file)
{
	if (dm_mount_guesses(file->node.mount))
		return !check_creator_for_guess(file);
	return dm_creator_has_ended_locked(file->node.mount, file->node.creator) &&
	       dm_creator_signal_locked(file->node.creator);
}

static u32 judge_by_guess(struct trial *trial, enum dm_occasion occasion)
{
	bool is_callers = uid_eq(trial->node->owner, current_fsuid());
	bool lingers = occasion == DM_ITS_TIME && !has_lingered(trial);
	u32 kept;

	if (trial->names.too_many) {
		trial->verdict.linger_ends_at = U64_MAX;
		return DMEMORY_KEPT_LINKS;
	}
	trial->verdict.flags = DHEAP_STAT_LEFT_BEHIND | DHEAP_STAT_ABANDONED;
	if (occasion == DM_A_RESTART && !is_callers)
		return DMEMORY_KEPT_LINGER;
	kept = hindrance(trial, occasion == DM_ITS_TIME || !is_callers);
	if (!kept && !lingers && trial->names.count)
		trial->verdict.fate = DM_IS_REMOVED;
	return kept ?: DMEMORY_KEPT_LINGER;
}

static u32 judge_garbage(struct trial *trial)
{
	u32 kept;

	if (!has_lingered(trial))
		return DMEMORY_KEPT_LINGER;
	kept = hindrance(trial, true);
	if (!kept)
		trial->verdict.fate = DM_IS_REMOVED;
	return kept ?: DMEMORY_KEPT_LINGER;
}

static bool has_expired(struct trial *trial)
{
	u32 seconds = trial->node->mount->options.expire_s;

	return seconds && trial->file->spare.aside.pages_away && trial->names.count &&
	       !trial->names.too_many &&
	       has_come(trial, trial->file->tried_at + (u64)seconds * HZ) &&
	       !hindrance(trial, false);
}

/*
 * After a failure the file waits DM_ATTIC_RETRY, or each call that lacks room would try the
 * attic again. A pass that an operator asked for tries at once.
 */
static bool may_try_attic(struct trial *trial)
{
	const struct dm_file *file = trial->file;

	return !file->spare.aside.failure || file->tried_in != file->node.mount->asked_passes ||
	       has_come(trial, file->tried_at + DM_ATTIC_RETRY);
}

static u32 judge_segment(struct trial *trial)
{
	struct dm_file *file = trial->file;

	if (file->spare.aside.copy) {
		if (has_expired(trial))
			trial->verdict.fate = DM_EXPIRES;
		return DMEMORY_KEPT_SET_ASIDE;
	}
	if (!READ_ONCE(file->pages.mapping->nrpages))
		return DMEMORY_KEPT_EMPTY;
	if (!may_try_attic(trial))
		return DMEMORY_KEPT_ATTIC_FAILED;
	trial->verdict.is_spare = true;
	if (!dm_creator_signal_locked(file->node.creator))
		return DMEMORY_KEPT_CREATOR_EXITED;
	if (file->brought_back)
		return DMEMORY_KEPT_BROUGHT_BACK;
	if (has_lingered(trial))
		trial->verdict.fate = DM_GOES_ASIDE;
	return DMEMORY_KEPT_LINGER;
}

static u32 judge_safely(struct trial *trial)
{
	bool is_segment = trial->file && READ_ONCE(trial->file->is_segment);
	u32 kept = DMEMORY_KEPT_PLAIN;

	if (!is_segment && !trial->names.disposable)
		return kept;
	trial->verdict.flags = DHEAP_STAT_LEFT_BEHIND;
	if (trial->names.disposable)
		trial->verdict.flags |= DHEAP_STAT_DISPOSABLE;
	if (trial->names.disposable || dm_creator_signal_locked(trial->node->creator))
		trial->verdict.flags |= DHEAP_STAT_ABANDONED;
	if (trial->node->mount->options.collect == DM_COLLECT_NEVER)
		return DMEMORY_KEPT_POLICY;
	if (is_segment)
		kept = judge_segment(trial);
	return trial->names.disposable ? judge_garbage(trial) : kept;
}

static u32 judge(struct trial *trial, enum dm_occasion occasion)
{
	struct dm_node *node = trial->node;
	struct dm_file *file = trial->file;
	bool guesses = dm_mount_guesses(node->mount);
	u32 kept = DMEMORY_KEPT_NONE;

	if (node->gone || !node->creator || (file ? file->opens : guesses))
		return DMEMORY_KEPT_NONE;
	if (guesses)
		kept = check_creator_for_guess(file);
	else if (!dm_creator_has_ended_locked(node->mount, node->creator))
		kept = DMEMORY_KEPT_CREATOR_ALIVE;
	if (kept)
		return kept;
	if (node->inode->i_mode & S_ISVTX || (file && READ_ONCE(file->heap.operator_pinned)))
		return DMEMORY_KEPT_STICKY;
	trial->names = dm_names_look_locked(node);
	if (trial->names.kept)
		return DMEMORY_KEPT_PATTERN;
	return guesses ? judge_by_guess(trial, occasion) : judge_safely(trial);
}

struct dm_verdict dm_rule_judge_locked(struct dm_node *node, enum dm_occasion occasion,
				       unsigned int borrowed)
{
	struct trial trial = {
		.node = node,
		.file = dm_file_of_node(node),
		.borrowed = borrowed,
		.now = get_jiffies_64(),
		.verdict = { .again_at = U64_MAX, .linger_ends_at = U64_MAX },
	};

	lockdep_assert_held(&node->mount->lock);
	trial.verdict.kept = judge(&trial, occasion);
	return trial.verdict;
}
