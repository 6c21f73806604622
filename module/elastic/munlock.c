// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each processor gathers the pages that are no longer mlocked in a batch, with a reference to each.
 * An idle processor never empties its batch, and lru_add_drain_all() is not exported.
 */
#include <linux/cpu.h>
#include <linux/workqueue.h>

#include "core/compat.h"
#include "elastic/munlock.h"

static DEFINE_PER_CPU(struct work_struct, drains);

static void drain(struct work_struct *work)
{
	dm_lru_drain();
}

void dm_munlock_hurry(void)
{
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		schedule_work_on(cpu, per_cpu_ptr(&drains, cpu));
	cpus_read_unlock();
}

void dm_munlock_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_WORK(per_cpu_ptr(&drains, cpu), drain);
}

void dm_munlock_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		cancel_work_sync(per_cpu_ptr(&drains, cpu));
}
