// SPDX-License-Identifier: MIT
/* Taking a snapshot. */
#include "input/snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fail.h"

#define BOOT_ID "/proc/sys/kernel/random/boot_id"

static void read_boot_id(struct snapshot *snapshot)
{
	FILE *file = fopen(BOOT_ID, "re");

	if (!file || fscanf(file, "%39s", snapshot->boot_id) != 1)
		fail("cannot read " BOOT_ID ": %m");
	fclose(file);
}

static int note_taken(const struct dmemory_collection *heap, void *context)
{
	struct snapshot *snapshot = context;
	struct dmemory_heap_info *listed;

	if (heap->sequence > snapshot->collected)
		return 1;
	/* Taken since the list was read: it is in the counters, so it must not be listed too. */
	listed = find_heap(&snapshot->list, heap->id);
	if (listed)
		listed->state = DMEMORY_STATE_DEAD;
	if (heap->uid == snapshot->uid && heap->reason != DMEMORY_REASON_EXPIRED &&
	    snapshot->taken_count < DMEMORY_HISTORY_MAX)
		snapshot->taken[snapshot->taken_count++] = *heap;
	return 0;
}

struct snapshot *take_snapshot(void)
{
	struct snapshot *snapshot = must(calloc(1, sizeof(*snapshot)));
	struct dmemory_stats stats;

	/* In this order, a heap that LHGC takes meanwhile is either listed or counted. */
	snapshot->list = read_heaps();
	stats = read_stats();
	snapshot->load_id = stats.load_id;
	snapshot->collected = stats.gc_reclaimed;
	snapshot->own_leaks = stats.own_leaks;
	snapshot->uid = geteuid();
	check(dmemory_history(note_taken, snapshot), "read LHGC's history");
	close_device();
	snapshot->uptime_ms = clock_us(CLOCK_BOOTTIME) / 1000;
	read_boot_id(snapshot);
	return snapshot;
}

void free_snapshot(struct snapshot *snapshot)
{
	free(snapshot->list.heaps);
	free(snapshot);
}
