// SPDX-License-Identifier: GPL-2.0-only
/*
 * A copy is the pages of one file or heap, in one file of the attic. A worker writes it, and then
 * frees the pages. The next task that needs them reads it back.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "attic/attic.h"
#include "attic/disk.h"
#include "attic/read.h"
#include "attic/stream.h"
#include "attic/write.h"
#include "core/settings.h"

#define CROWD 256
#define STUCK_AFTER (10 * HZ)
#define STALE_RETRY (30 * HZ)

static struct workqueue_struct *workers;
static DECLARE_WAIT_QUEUE_HEAD(changed);

/* The innermost lock, over all that follows. */
static DEFINE_SPINLOCK(attic_lock);
static LIST_HEAD(unwritten);
static unsigned int unwritten_count;
static u64 last_number;
static u64 changes;
static u64 failed_at; /* when a try last failed, in jiffies */
static struct dmemory_stats totals;

static void delete_file(struct work_struct *work)
{
	struct dm_copy *copy = container_of(work, struct dm_copy, work);

	dm_copy_delete(copy);
	kfree(copy);
}

static void release_copy(struct kref *refs)
{
	struct dm_copy *copy = container_of(refs, struct dm_copy, refs);

	INIT_WORK(&copy->work, delete_file);
	queue_work(workers, &copy->work);
}

static void put_copy(struct dm_copy *copy)
{
	kref_put(&copy->refs, release_copy);
}

static struct dm_copy *get_copy(struct dm_aside *aside)
{
	struct dm_copy *copy;

	spin_lock(aside->lock);
	copy = aside->copy;
	if (copy)
		kref_get(&copy->refs);
	spin_unlock(aside->lock);
	return copy;
}

static void set_pages_away_locked(struct dm_aside *aside, unsigned long pages)
{
	spin_lock(&attic_lock);
	totals.attic_count += !!pages - !!aside->pages_away;
	totals.attic_held += ((u64)pages - aside->pages_away) << PAGE_SHIFT;
	spin_unlock(&attic_lock);
	aside->pages_away = pages;
}

/* Parts a copy from its pages. The caller has a reference of its own. */
static void detach(struct dm_copy *copy, u32 failure)
{
	struct dm_aside *aside = copy->aside;

	lockdep_assert_held(&copy->lock);
	if (!aside)
		return;
	copy->aside = NULL;
	spin_lock(aside->lock);
	aside->ops->charge_locked(aside, 0);
	aside->disk_bytes = 0;
	aside->failure = failure;
	/* Pairs with dm_aside_is_in_ram(). */
	smp_store_release(&aside->copy, NULL);
	set_pages_away_locked(aside, 0);
	aside->ops->moved_locked(aside);
	spin_unlock(aside->lock);
	put_copy(copy);
}

static void lock_and_detach(struct dm_copy *copy, u32 failure)
{
	mutex_lock(&copy->lock);
	detach(copy, failure);
	mutex_unlock(&copy->lock);
}

static void drop_pages(struct dm_pages *pages)
{
	filemap_invalidate_lock(pages->mapping);
	truncate_inode_pages(pages->mapping, 0);
	filemap_invalidate_unlock(pages->mapping);
}

/* Frees the pages, now that their copy is safely on disk. */
static void leave_ram(struct dm_copy *copy)
{
	struct dm_aside *aside = copy->aside;

	dm_copy_settle(copy);
	/* First, so that stat() never finds a file without blocks, which tar takes for a hole. */
	spin_lock(aside->lock);
	aside->failure = DMEMORY_ATTIC_OK;
	set_pages_away_locked(aside, dm_aside_pages(aside));
	spin_unlock(aside->lock);
	drop_pages(aside->pages);
	aside->ops->report(aside, DHEAP_EVENT_SET_ASIDE, 0);
	spin_lock(aside->lock);
	aside->ops->moved_locked(aside);
	spin_unlock(aside->lock);
}

static void report_failure(struct dm_aside *aside, u32 failure)
{
	static const char *const causes[] = {
		[DMEMORY_ATTIC_OFF] = "attic_max_mb is 0",
		[DMEMORY_ATTIC_NO_FOLDER] = "there is no such folder",
		[DMEMORY_ATTIC_UNSAFE] = "others than root can write to it",
		[DMEMORY_ATTIC_IN_RAM] = "it is on no disk",
		[DMEMORY_ATTIC_DISK_FULL] = "its disk would be more than 80 % full",
		[DMEMORY_ATTIC_LIMIT] = "attic_max_mb is reached",
		[DMEMORY_ATTIC_SHARE] = "their mount, store or owner has used up its share",
		[DMEMORY_ATTIC_IO_ERROR] = "its disk cannot be written",
		[DMEMORY_ATTIC_NO_CIPHER] = "the kernel has no gcm(aes)",
		[DMEMORY_ATTIC_NO_MEMORY] = "memory lacks",
		[DMEMORY_ATTIC_PAGE_BUSY] = "a pipe or a device has one, or one is poisoned",
	};

	pr_warn_ratelimited("pages stay in RAM, and not in the attic %s: %s\n", dm_settings.attic,
			    causes[failure]);
	aside->ops->report(aside, DHEAP_EVENT_ATTIC_FAILED, failure);
}

/* Tries are repeated for as long as they fail, so only a new cause is told. */
static void count_try(struct dm_aside *aside, u32 failure)
{
	spin_lock(&attic_lock);
	totals.attic_failure = failure;
	totals.attic_failures[failure] += !!failure;
	if (failure)
		failed_at = get_jiffies_64();
	spin_unlock(&attic_lock);
	if (failure && failure != READ_ONCE(aside->failure))
		report_failure(aside, failure);
}

static void set_aside(struct work_struct *work)
{
	struct dm_copy *copy = container_of(work, struct dm_copy, work);
	u32 failure = dm_copy_write(copy);

	mutex_lock(&copy->lock);
	if (copy->aside && failure != DM_GIVEN_UP) {
		count_try(copy->aside, failure);
		if (failure)
			detach(copy, failure);
		else
			leave_ram(copy);
	}
	mutex_unlock(&copy->lock);

	spin_lock(&attic_lock);
	list_del(&copy->link);
	unwritten_count--;
	changes++;
	spin_unlock(&attic_lock);
	wake_up_all(&changed);
	put_copy(copy);
}

bool dm_aside_send_locked(struct dm_aside *aside)
{
	struct dm_copy *copy = kzalloc(sizeof(*copy), GFP_ATOMIC | __GFP_NOWARN);

	lockdep_assert_held(aside->lock);
	if (!copy)
		return false;
	kref_init(&copy->refs);
	kref_get(&copy->refs);
	mutex_init(&copy->return_lock);
	mutex_init(&copy->lock);
	INIT_WORK(&copy->work, set_aside);
	copy->aside = aside;
	aside->copy = copy;

	spin_lock(&attic_lock);
	copy->number = ++last_number;
	list_add_tail(&copy->link, &unwritten);
	if (!unwritten_count++)
		dm_attic_note_progress();
	spin_unlock(&attic_lock);
	queue_work(workers, &copy->work);
	return true;
}

static int bring_back(struct dm_copy *copy, struct dm_aside *aside)
{
	int err = aside->ops->make_room(aside);

	if (!err)
		err = dm_copy_read(copy, aside->pages);
	spin_lock(&attic_lock);
	totals.brought_back += !err;
	totals.attic_damaged += err == -EIO;
	spin_unlock(&attic_lock);
	if (!err) {
		lock_and_detach(copy, DMEMORY_ATTIC_OK);
		aside->ops->report(aside, DHEAP_EVENT_BROUGHT_BACK, 0);
		return 0;
	}
	if (err == -EIO)
		pr_err_ratelimited("a copy in the attic %s is missing, damaged or unreadable\n",
				   dm_settings.attic);
	drop_pages(aside->pages);
	spin_lock(aside->lock);
	aside->ops->moved_locked(aside);
	spin_unlock(aside->lock);
	return err;
}

static int end_absence(struct dm_aside *aside, bool wants_pages)
{
	struct dm_copy *copy = get_copy(aside);
	int err;

	if (!copy)
		return 0;
	err = mutex_lock_killable(&copy->return_lock);
	if (!err) {
		mutex_lock(&copy->lock);
		/* First, or else another user would read zeros in place of the pages. */
		if (aside->pages_away && !wants_pages)
			i_size_write(aside->pages->mapping->host, 0);
		if (!aside->pages_away || !wants_pages)
			detach(copy, DMEMORY_ATTIC_OK);
		mutex_unlock(&copy->lock);
		/*
		 * If the copy is still attached, its pages have left RAM and the worker has
		 * finished. So only this task can detach it now, and copy->aside can be read
		 * without copy->lock.
		 */
		if (copy->aside)
			err = bring_back(copy, aside);
		mutex_unlock(&copy->return_lock);
	}
	put_copy(copy);
	return err;
}

int dm_aside_recall(struct dm_aside *aside)
{
	return dm_aside_is_in_ram(aside) ? 0 : end_absence(aside, true);
}

int dm_aside_discard(struct dm_aside *aside)
{
	return end_absence(aside, false);
}

void dm_aside_forget(struct dm_aside *aside)
{
	struct dm_copy *copy = get_copy(aside);

	if (!copy)
		return;
	lock_and_detach(copy, DMEMORY_ATTIC_OK);
	put_copy(copy);
}

void dm_aside_describe_locked(const struct dm_aside *aside, struct dmemory_heap_info *info)
{
	lockdep_assert_held(aside->lock);
	if (aside->pages_away)
		info->stat.flags |= DHEAP_STAT_SET_ASIDE;
	info->set_aside = (u64)aside->pages_away << PAGE_SHIFT;
	info->attic_bytes = aside->disk_bytes;
	info->attic_failure = aside->failure;
}

bool dm_attic_is_crowded(void)
{
	return READ_ONCE(unwritten_count) >= CROWD;
}

bool dm_attic_is_stuck(void)
{
	return READ_ONCE(unwritten_count) &&
	       time_after(jiffies, dm_attic_progress_at() + STUCK_AFTER);
}

static u64 read_locked(const u64 *counter)
{
	u64 value;

	spin_lock(&attic_lock);
	value = *counter;
	spin_unlock(&attic_lock);
	return value;
}

bool dm_attic_keeps_failing(u64 waiting_since)
{
	return read_locked(&failed_at) > max(waiting_since, dm_attic_written_at()) + DM_ATTIC_RETRY;
}

int dm_attic_await_change(unsigned long timeout)
{
	u64 before = read_locked(&changes);

	wait_event_killable_timeout(changed, read_locked(&changes) != before, timeout);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static bool is_through(u64 number)
{
	bool through;

	spin_lock(&attic_lock);
	through = list_empty(&unwritten) ||
		  list_first_entry(&unwritten, struct dm_copy, link)->number > number;
	spin_unlock(&attic_lock);
	return through;
}

int dm_attic_await_sent(void)
{
	u64 last = read_locked(&last_number);

	return wait_event_killable(changed, is_through(last)) ? -EINTR : 0;
}

void dm_attic_add_stats(struct dmemory_stats *stats)
{
	stats->attic_max_mb = READ_ONCE(dm_settings.attic_max_mb);
	stats->attic_bytes = dm_attic_disk_bytes();
	spin_lock(&attic_lock);
	stats->brought_back = totals.brought_back;
	stats->attic_damaged = totals.attic_damaged;
	stats->attic_count = totals.attic_count;
	stats->attic_held = totals.attic_held;
	stats->attic_failure = totals.attic_failure;
	memcpy(stats->attic_failures, totals.attic_failures, sizeof(totals.attic_failures));
	spin_unlock(&attic_lock);
}

/* Early in a boot the folder's disk may be read-only, or not yet mounted. */
static void delete_stale(struct work_struct *work)
{
	if (!dm_disk_delete_stale())
		queue_delayed_work(workers, to_delayed_work(work), STALE_RETRY);
}

static DECLARE_DEFERRABLE_WORK(stale_work, delete_stale);

int dm_attic_init(void)
{
	int err = dm_disk_init();

	if (err)
		return err;
	/* Freezable, since nothing may write to a disk once a hibernation image is made. */
	workers = alloc_workqueue("dmemory_attic", WQ_UNBOUND | WQ_FREEZABLE, DM_ATTIC_WORKERS);
	if (!workers) {
		dm_disk_exit();
		return -ENOMEM;
	}
	queue_delayed_work(workers, &stale_work, 0);
	return 0;
}

void dm_attic_exit(void)
{
	dm_disk_stop();
	cancel_delayed_work_sync(&stale_work);
	destroy_workqueue(workers);
	dm_stream_exit();
	dm_disk_exit();
}
