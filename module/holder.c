// SPDX-License-Identifier: GPL-2.0-only
/* A holder, and the process behind it. */
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "heap.h"
#include "hold.h"
#include "holder.h"
#include "owner.h"
#include "pages.h"

struct dm_holder *dm_holder_create(void)
{
	struct dm_owner *user = dm_owner_current();
	struct dm_holder *holder = user ? kzalloc(sizeof(*holder), GFP_KERNEL_ACCOUNT) : NULL;

	if (!holder)
		return NULL;
	spin_lock_init(&holder->lock);
	holder->own = RB_ROOT_CACHED;
	INIT_LIST_HEAD(&holder->collected);
	holder->pid = get_pid(task_tgid(current));
	holder->user = user;
	spin_lock(&dm_block.lock);
	holder->id = ++dm_block.last_id;
	spin_unlock(&dm_block.lock);
	return holder;
}

void dm_holder_destroy(struct dm_holder *holder)
{
	dm_holds_abandon(holder);
	if (holder->pins_fs)
		dm_pages_unpin_fs();
	put_pid(holder->pid);
	kfree(holder);
}

void dm_holder_adopt(struct dm_holder *holder)
{
	struct pid *pid = get_pid(task_tgid(current));

	spin_lock(&dm_block.lock);
	swap(holder->pid, pid);
	spin_unlock(&dm_block.lock);
	put_pid(pid);
}

static bool thread_is_stopped(struct task_struct *thread)
{
	unsigned long jobctl = READ_ONCE(thread->jobctl);

	return (jobctl & (JOBCTL_STOPPED | JOBCTL_STOP_PENDING)) || READ_ONCE(thread->ptrace) ||
	       (jobctl & JOBCTL_TRAP_FREEZE) || /* cgroup v2 */
	       (READ_ONCE(thread->__state) & TASK_FROZEN); /* cgroup v1 */
}

static bool process_is_stopped(struct pid *pid)
{
	struct task_struct *leader = pid_task(pid, PIDTYPE_TGID), *thread;

	if (!leader)
		return false;
	/* The first thread may have exited while the others go on. */
	for_each_thread(leader, thread)
		if (!(READ_ONCE(thread->flags) & PF_EXITING))
			return thread_is_stopped(thread);
	return false;
}

bool dm_holder_is_stopped_locked(struct dm_holder *holder)
{
	lockdep_assert_held(&dm_block.lock);
	if (holder->checked_scan != dm_timed_scans) {
		holder->checked_scan = dm_timed_scans;
		rcu_read_lock();
		holder->stopped = process_is_stopped(holder->pid);
		rcu_read_unlock();
	}
	return holder->stopped;
}
