// SPDX-License-Identifier: MIT
/* dmemctl leaks. Without snapshots, it sums up the idle heaps and orphans by source. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/fail.h"
#include "base/text.h"
#include "base/words.h"
#include "commands/command.h"
#include "input/id_lookup.h"
#include "output/changes.h"
#include "output/json.h"
#include "output/table.h"

/* Heaps with the same source, owner and state. */
struct group {
	const struct dmemory_heap_info *longest_idle;
	u64 heaps;
	u64 capacity;
	u64 used;
};

static int compare_heaps(const void *left, const void *right)
{
	const struct dmemory_heap_info *a = left, *b = right;

	if (a->stat.uid != b->stat.uid)
		return a->stat.uid < b->stat.uid ? -1 : 1;
	if (a->state != b->state)
		return a->state < b->state ? -1 : 1;
	return strcmp(a->source, b->source);
}

static int largest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->capacity != b->capacity)
		return a->capacity > b->capacity ? -1 : 1;
	return compare_heaps(a->longest_idle, b->longest_idle);
}

/* Returns how many of @groups, which start as zeros, it filled. */
static size_t group_leaks(struct heap_list *list, struct group *groups)
{
	size_t count = 0;

	if (!list->count)
		return 0;
	qsort(list->heaps, list->count, sizeof(*list->heaps), compare_heaps);
	for (size_t i = 0; i < list->count; i++) {
		const struct dmemory_heap_info *heap = &list->heaps[i];
		struct group *group;

		if (heap->state != DMEMORY_STATE_IDLE && heap->state != DMEMORY_STATE_ORPHAN)
			continue;
		if (!count || compare_heaps(heap, groups[count - 1].longest_idle))
			groups[count++].longest_idle = heap;
		group = &groups[count - 1];
		if (heap->idle_ms > group->longest_idle->idle_ms)
			group->longest_idle = heap;
		group->heaps++;
		group->capacity += heap->stat.capacity;
		group->used += heap->stat.used;
	}
	qsort(groups, count, sizeof(*groups), largest_first);
	return count;
}

static void print_groups(const struct group *groups, size_t count)
{
	static const char *const figures[] = { "HEAPS", "CAPACITY", "USED", "IDLE", "CREATOR" };
	struct libscols_table *table = table_new();

	table_column(table, "SOURCE", 0);
	table_column(table, "OWNER", 0);
	table_column(table, "STATE", 0);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		table_column(table, figures[i], SCOLS_FL_RIGHT);
	for (const struct group *group = groups; group < groups + count; group++) {
		const struct dmemory_heap_info *heap = group->longest_idle;
		struct phrase heaps = number_text(group->heaps), used = size_text(group->used);
		struct phrase capacity = size_text(group->capacity);
		struct phrase idle = duration_text(heap->idle_ms), creator = number_text(heap->pid);

		table_row(table,
			  (const char *[]){ heap->source, user_name(heap->stat.uid),
					    state_name(heap->state), heaps.text, capacity.text,
					    used.text, idle.text, creator.text });
	}
	table_print(table);
}

static void print_groups_json(const struct group *groups, size_t count, u64 leaks)
{
	json_t *report = must(json_object()), *sources;

	set_number(report, "leaks", leaks);
	sources = add_array(report, "sources");
	for (const struct group *group = groups; group < groups + count; group++) {
		const struct dmemory_heap_info *heap = group->longest_idle;
		json_t *object = add_object(sources, NULL);

		set_text(object, "source", heap->source);
		set_number(object, "uid", heap->stat.uid);
		set_text(object, "state", state_name(heap->state));
		set_number(object, "heaps", group->heaps);
		set_number(object, "capacity", group->capacity);
		set_number(object, "used", group->used);
		set_number(object, "idle_ms", heap->idle_ms);
		set_number(object, "creator", heap->pid);
	}
	print_json(report);
}

static u64 report_now(void)
{
	struct heap_list list = read_heaps();
	struct group *groups = must(calloc(list.count + 1, sizeof(*groups)));
	size_t count = group_leaks(&list, groups);
	u64 leaks = 0;

	for (size_t i = 0; i < count; i++)
		leaks += groups[i].heaps;
	if (json_wanted)
		print_groups_json(groups, count, leaks);
	else
		print_groups(groups, count);
	free(groups);
	free(list.heaps);
	return leaks;
}

static u64 report_since(const char *before_path, const char *after_path)
{
	struct snapshot *before = read_snapshot(before_path);
	struct snapshot *after = after_path ? read_snapshot(after_path) : take_snapshot();
	u64 leaks = report_changes(before, after);

	free_snapshot(before);
	free_snapshot(after);
	return leaks;
}

static int run_leaks(void)
{
	char **paths = operands(0, 2);
	u64 leaks = paths[0] ? report_since(paths[0], paths[1]) : report_now();

	if (!json_wanted)
		printf("%s leaked.\n", leaks ? count_text(leaks, "heap").text : "No heap");
	return leaks ? EXIT_LEAK : EXIT_SUCCESS;
}

const struct command leaks_command = {
	.name = "leaks",
	.operands = "[BEFORE [AFTER]]",
	.summary = "find leaks, now or since a snapshot; exit with 1 if there is one",
	.examples =
		" dmemctl leaks\n"
		" dmemctl snapshot >before.ndjson && make check && dmemctl leaks before.ndjson\n",
	.json = true,
	.color = true,
	.run = run_leaks,
};
