// SPDX-License-Identifier: GPL-2.0-only
/*
 * LHGC's thread, and when it runs.
 *
 * Compaction runs here and not in the create that needs it: it shuts other
 * users out of their heaps for a moment, and must not do so at the priority of
 * a caller that chose to be slow.
 */
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <dmemory/ioctl.h>

#include "block.h"
#include "compact.h"
#include "compat.h"
#include "lhgc.h"
#include "params.h"
#include "scan.h"
#include "stats.h"

#define REST_PER_SCAN 9 /* so scans take a tenth of a processor at most */

static DEFINE_MUTEX(lhgc_lock);
static struct task_struct *thread; /* under lhgc_lock; NULL unless started */
static DECLARE_WAIT_QUEUE_HEAD(work);

static struct hrtimer timer;
static atomic64_t rested_at;
static bool scan_due;

static atomic64_t compactions_asked, compactions_done;
static struct dm_wanted next_wanted; /* under dm_block.lock */
static ktime_t compaction_rested_at; /* the thread's own */
static DECLARE_WAIT_QUEUE_HEAD(compaction_ended);

static void start_timer(void)
{
	ktime_t next = ktime_add_ms(ktime_get(), READ_ONCE(dm_params.scan_ms));

	hrtimer_start(&timer, max_t(ktime_t, next, atomic64_read(&rested_at)), HRTIMER_MODE_ABS);
}

static void restart_timer(void)
{
	hrtimer_cancel(&timer);
	WRITE_ONCE(scan_due, false);
	start_timer();
}

static enum hrtimer_restart timer_fired(struct hrtimer *unused)
{
	/* Pairs with dm_lhgc_block_in_use(): it finds the timer off, or this finds a heap. */
	smp_mb();
	if (!dm_block_is_empty()) {
		WRITE_ONCE(scan_due, true);
		wake_up(&work);
	}
	return HRTIMER_NORESTART;
}

void dm_lhgc_block_in_use(void)
{
	/* Pairs with timer_fired(). */
	smp_mb();
	if (!hrtimer_is_queued(&timer))
		start_timer();
}

void dm_lhgc_interval_changed(void)
{
	mutex_lock(&lhgc_lock);
	if (thread) {
		dm_scan_restart_ageing();
		restart_timer();
	}
	mutex_unlock(&lhgc_lock);
}

static void want_locked(u32 slots)
{
	lockdep_assert_held(&dm_block.lock);
	next_wanted.least = min_not_zero(next_wanted.least, slots);
	next_wanted.most = max(next_wanted.most, slots);
}

u64 dm_lhgc_request_compaction_locked(u32 slots)
{
	u64 ticket = atomic64_inc_return(&compactions_asked);

	want_locked(slots);
	wake_up(&work);
	return ticket;
}

bool dm_lhgc_compaction_done(u64 ticket)
{
	return atomic64_read(&compactions_done) >= ticket;
}

int dm_lhgc_await_compaction(u64 ticket)
{
	return wait_event_killable(compaction_ended, dm_lhgc_compaction_done(ticket)) ? -EINTR : 0;
}

static bool compaction_due(void)
{
	return !dm_lhgc_compaction_done(atomic64_read(&compactions_asked));
}

/* Any user can ask for passes, and the thread's time is charged to nobody: so it rests. */
static void compact(void)
{
	ktime_t start = ktime_get(), duration;
	struct dm_wanted wanted = {};
	bool moved;
	u64 ticket;

	spin_lock(&dm_block.lock);
	ticket = atomic64_read(&compactions_asked);
	swap(wanted, next_wanted);
	spin_unlock(&dm_block.lock);

	moved = dm_compact(wanted);
	duration = ktime_sub(ktime_get(), start);
	dm_stats_add_pause(duration);
	compaction_rested_at = start + duration + (moved ? 1 : REST_PER_SCAN) * duration;
	/* A pass that a suspend cut short is run again after it. */
	if (freezing(current)) {
		spin_lock(&dm_block.lock);
		want_locked(wanted.least);
		want_locked(wanted.most);
		spin_unlock(&dm_block.lock);
		return;
	}
	atomic64_set(&compactions_done, ticket);
	wake_up_all(&compaction_ended);
}

static void scan(void)
{
	ktime_t start = ktime_get(), duration;

	dm_scan_timed();
	duration = ktime_sub(ktime_get(), start);
	dm_stats_add_pause(duration);
	atomic64_set(&rested_at, start + duration + REST_PER_SCAN * duration);
	restart_timer();
}

static bool cannot_rest(void)
{
	return READ_ONCE(scan_due) || kthread_should_stop() || freezing(current);
}

static int lhgc_thread(void *unused)
{
	set_freezable();
	while (!kthread_should_stop()) {
		ktime_t rest;

		wait_event_freezable(work, cannot_rest() || compaction_due());
		rest = ktime_sub(compaction_rested_at, ktime_get());
		if (rest > 0)
			wait_event_interruptible_hrtimeout(work, cannot_rest(), rest);
		try_to_freeze();

		mutex_lock(&lhgc_lock);
		if (compaction_due() && ktime_get() >= compaction_rested_at)
			compact();
		if (READ_ONCE(scan_due))
			scan();
		mutex_unlock(&lhgc_lock);
	}
	return 0;
}

static int compact_now(struct dmemory_collect_report *report)
{
	u64 moved_before, ticket;
	int err;

	spin_lock(&dm_block.lock);
	moved_before = dm_stats.heaps_moved;
	ticket = dm_lhgc_request_compaction_locked(0);
	spin_unlock(&dm_block.lock);

	err = dm_lhgc_await_compaction(ticket);
	spin_lock(&dm_block.lock);
	report->moved = dm_stats.heaps_moved - moved_before;
	spin_unlock(&dm_block.lock);
	return err;
}

int dm_lhgc_collect(u32 flags, struct dmemory_collect_report *report)
{
	ktime_t start;

	if (mutex_lock_killable(&lhgc_lock))
		return -EINTR;
	start = ktime_get();
	dm_scan_now(flags & DMEMORY_COLLECT_IDLE, report);
	dm_stats_add_pause(ktime_sub(ktime_get(), start));
	mutex_unlock(&lhgc_lock);
	return flags & DMEMORY_COLLECT_COMPACT ? compact_now(report) : 0;
}

int dm_lhgc_start(void)
{
	struct task_struct *started;

	hrtimer_setup(&timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	started = kthread_run(lhgc_thread, NULL, "lhgc");
	if (IS_ERR(started))
		return PTR_ERR(started);
	mutex_lock(&lhgc_lock);
	thread = started;
	mutex_unlock(&lhgc_lock);
	return 0;
}

/* The parameters stay writable until after the module's exit function. */
void dm_lhgc_stop(void)
{
	struct task_struct *stopping = NULL;

	mutex_lock(&lhgc_lock);
	swap(stopping, thread);
	mutex_unlock(&lhgc_lock);
	kthread_stop(stopping);
	hrtimer_cancel(&timer);
}
