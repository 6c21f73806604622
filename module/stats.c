// SPDX-License-Identifier: GPL-2.0-only
/* Statistics for operators. */
#include <linux/slab.h>
#include <linux/sort.h>

#include "block.h"
#include "owner.h"
#include "params.h"
#include "stats.h"

#define PAUSES_KEPT 1024

/* Under dm_block.lock. */
struct dmemory_stats dm_stats;
static u64 recent_pauses[PAUSES_KEPT];

void dm_stats_add_pause(ktime_t duration)
{
	u64 ns = ktime_to_ns(duration);

	spin_lock(&dm_block.lock);
	recent_pauses[dm_stats.pause_count++ % PAUSES_KEPT] = ns;
	dm_stats.pause_last_ns = ns;
	dm_stats.pause_max_ns = max(dm_stats.pause_max_ns, ns);
	dm_stats.pause_total_ns += ns;
	spin_unlock(&dm_block.lock);
}

static int compare_pauses(const void *a, const void *b)
{
	u64 left = *(const u64 *)a, right = *(const u64 *)b;

	return (left > right) - (left < right);
}

static u64 percentile(const u64 *sorted, u32 count, u32 percent)
{
	return count ? sorted[DIV_ROUND_UP(count * percent, 100) - 1] : 0;
}

static void read_block_locked(struct dmemory_stats *stats)
{
	const struct dh_heap_header *header = dm_block.header;

	stats->load_id = dm_block.load_id;
	stats->total = header->size;
	stats->used = atomic64_read(&dm_block.used);
	stats->block_step = header->block_step;
	stats->total_slots = header->total_slots;
	stats->free_slots = header->free_slots;
	stats->largest_run = dm_runs_largest(&dm_block.runs);
	stats->largest_capacity = dm_slots_capacity(stats->largest_run);
	stats->heap_count = header->blocks_count;
	stats->gc_runs = header->gc_runs;
	stats->gc_reclaimed = header->gc_reclaimed;
}

static void read_params(struct dmemory_stats *stats)
{
	stats->size_mb = dm_params.size_mb;
	stats->scan_ms = READ_ONCE(dm_params.scan_ms);
	stats->idle_scans = READ_ONCE(dm_params.idle_scans);
	stats->idle_policy = READ_ONCE(dm_params.idle_policy);
	stats->fit = READ_ONCE(dm_params.fit);
	stats->user_quota_pct = READ_ONCE(dm_params.user_quota_pct);
}

int dm_stats_read(struct dmemory_stats *stats)
{
	struct dm_owner *caller = dm_owner_current();
	u64 *pauses = caller ? kmalloc(sizeof(recent_pauses), GFP_KERNEL_ACCOUNT) : NULL;
	u32 count;

	if (!pauses)
		return -ENOMEM;
	spin_lock(&dm_block.lock);
	*stats = dm_stats;
	read_block_locked(stats);
	stats->own_leaks = caller->leaks;
	count = min_t(u64, stats->pause_count, PAUSES_KEPT);
	memcpy(pauses, recent_pauses, count * sizeof(*pauses));
	spin_unlock(&dm_block.lock);

	read_params(stats);
	sort(pauses, count, sizeof(*pauses), compare_pauses, NULL);
	stats->pause_p50_ns = percentile(pauses, count, 50);
	stats->pause_p99_ns = percentile(pauses, count, 99);
	kfree(pauses);
	return 0;
}
