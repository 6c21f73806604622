// SPDX-License-Identifier: MIT
/* dmemctl snapshot */
#include "snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "clock.h"
#include "column.h"
#include "command.h"
#include "fail.h"
#include "json.h"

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

void set_collection(json_t *object, const struct dmemory_collection *heap)
{
	set_number(object, "sequence", heap->sequence);
	set_number(object, "id", heap->id);
	set_text(object, "source", heap->source);
	set_number(object, "uid", heap->uid);
	set_number(object, "creator", heap->pid);
	set_number(object, "capacity", heap->capacity);
	set_number(object, "used", heap->used);
	set_text(object, "reason", reason_name(heap->reason));
}

static void print_header(const struct snapshot *snapshot)
{
	json_t *header = must(json_object()), *taken;

	set_text(header, "format", SNAPSHOT_FORMAT);
	set_number(header, "version", SNAPSHOT_VERSION);
	set_text(header, "time", timestamp_text(clock_us(CLOCK_REALTIME)).text);
	set_text(header, "boot_id", snapshot->boot_id);
	set_number(header, "load_id", snapshot->load_id);
	set_number(header, "uptime_ms", snapshot->uptime_ms);
	set_number(header, "uid", snapshot->uid);
	set_number(header, "heaps", snapshot->list.count);
	set_number(header, "collected", snapshot->collected);
	set_number(header, "own_leaks", snapshot->own_leaks);
	taken = add_array(header, "taken");
	for (size_t i = 0; i < snapshot->taken_count; i++)
		set_collection(add_object(taken, NULL), &snapshot->taken[i]);
	print_json_line(header);
}

static int run_snapshot(void)
{
	struct column_list columns = all_columns();
	struct snapshot *snapshot;

	operands(0, 0);
	snapshot = take_snapshot();
	print_header(snapshot);
	for (size_t i = 0; i < snapshot->list.count && !ferror(stdout); i++) {
		json_t *line = must(json_object());

		set_columns(line, &columns, &snapshot->list.heaps[i]);
		print_json_line(line);
	}
	free_snapshot(snapshot);
	return EXIT_SUCCESS;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "record the heaps as NDJSON, for leaks to compare",
	.examples = " dmemctl snapshot >before.ndjson\n",
	.json = true,
	.run = run_snapshot,
};
