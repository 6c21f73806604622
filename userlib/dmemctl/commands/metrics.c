// SPDX-License-Identifier: MIT
/* dmemctl metrics. But for the largest files' own, the series are always the same. */
#include <stdlib.h>

#include "base/array.h"
#include "base/fail.h"
#include "base/words.h"
#include "commands/command.h"
#include "input/device.h"
#include "input/parse.h"
#include "output/column.h"
#include "output/json.h"
#include "output/prometheus.h"

#define NS_PER_SECOND 1e9
#define FILES_USUAL 20
#define FILES_MAX 1000

static const struct command_option options[] = {
	{ 'f', "files", "NUMBER", "give series to this many of the largest files (default 20)" },
	{ 0 },
};

static void write_block(struct writer *out, const struct dmemory_stats *stats)
{
	gauge(out, "dmemory_size_bytes", (double)stats->total, "Size of the block.");
	gauge(out, "dmemory_used_bytes", (double)stats->used, "Used bytes of the block's heaps.");
	gauge(out, "dmemory_largest_capacity_bytes", (double)stats->largest_capacity,
	      "Largest heap that fits without compaction.");
	gauge(out, "dmemory_slots", stats->total_slots, "Slots in the block.");
	gauge(out, "dmemory_free_slots", stats->free_slots, "Slots that no heap has.");
	gauge(out, "dmemory_peak_slots", stats->peak_slots, "Most slots ever taken at once.");
	gauge(out, "dmemory_largest_run_slots", stats->largest_run, "Largest run of free slots.");
	gauge(out, "dmemory_heaps", stats->heap_count, "Heaps and files, not counting dead ones.");
	counter(out, "dmemory_creates_refused_total", stats->creates_refused,
		"Creates that found no room or no quota.");
}

static void write_elastic(struct writer *out, const struct dmemory_stats *stats)
{
	gauge(out, "dmemory_elastic_max_bytes", (double)elastic_limit(stats),
	      "Limit on all elastic heaps and files.");
	gauge(out, "dmemory_elastic_reserved_bytes", (double)stats->elastic_reserved,
	      "What they have reserved of it.");
	gauge(out, "dmemory_elastic_heaps", stats->elastic_count - stats->file_count,
	      "Elastic heaps, not counting files.");
	gauge(out, "dmemory_files", stats->file_count, "Files of all dmemory mounts.");
}

static void write_states(struct writer *out, const struct heap_list *list)
{
	double heaps[STATE_COUNT] = { 0 }, capacity[STATE_COUNT] = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		const struct dmemory_heap_info *heap = &list->heaps[i];

		if (heap->state < STATE_COUNT) {
			heaps[heap->state]++;
			capacity[heap->state] += (double)heap->stat.capacity;
		}
	}
	family(out, "gauge", "dmemory_visible_heaps", "Heaps that the caller may see, by state.");
	for (u32 state = 0; state < STATE_COUNT; state++)
		sample(out, "", ONE_LABEL("state", state_name(state)), heaps[state]);
	family(out, "gauge", "dmemory_visible_capacity_bytes", "Capacity of these heaps.");
	for (u32 state = 0; state < STATE_COUNT; state++)
		sample(out, "", ONE_LABEL("state", state_name(state)), capacity[state]);
}

static void write_resident(struct writer *out, const struct heap_list *list)
{
	double by_store[STORE_COUNT] = { 0 }, files[KEPT_COUNT + 1] = { 0 };
	double by_reason[KEPT_COUNT + 1] = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		const struct dmemory_heap_info *heap = &list->heaps[i];

		by_store[store_of(heap->stat.flags)] += (double)heap->resident;
		by_reason[heap->kept] += (double)heap->resident;
		files[heap->kept]++;
	}
	family(out, "gauge", "dmemory_visible_resident_bytes", "Memory that they take, by store.");
	for (u32 store = 0; store < STORE_COUNT; store++)
		sample(out, "", ONE_LABEL("store", store_name(store)), by_store[store]);
	family(out, "gauge", "dmemory_visible_kept_files",
	       "Files that nobody holds, by why they are kept.");
	for (u32 kept = DMEMORY_KEPT_NONE + 1; kept < KEPT_INHERITED; kept++)
		sample(out, "", ONE_LABEL("kept", kept_name(kept)), files[kept]);
	family(out, "gauge", "dmemory_visible_kept_bytes", "Memory that these files take.");
	for (u32 kept = DMEMORY_KEPT_NONE + 1; kept < KEPT_INHERITED; kept++)
		sample(out, "", ONE_LABEL("kept", kept_name(kept)), by_reason[kept]);
}

static int most_resident_first(const void *left, const void *right)
{
	const struct dmemory_heap_info *a = left, *b = right;

	if (a->resident != b->resident)
		return a->resident > b->resident ? -1 : 1;
	return (a->stat.id > b->stat.id) - (a->stat.id < b->stat.id);
}

/* A sample for each file: the value of one column, with others as its labels. */
static void write_column(struct writer *out, const struct heap_list *files, const char *name)
{
	static const char *const keys[] = { "id",      "mount", "path", "source",
					    "creator", "state", "kept" };
	static struct cell cells[ARRAY_SIZE(keys)];
	struct label labels[ARRAY_SIZE(keys) + 1] = { 0 };

	for (size_t i = 0; i < files->count; i++) {
		const struct dmemory_heap_info *file = &files->heaps[i];

		for (size_t key = 0; key < ARRAY_SIZE(keys); key++) {
			labels[key].name = keys[key];
			labels[key].text = column_text(find_column(keys[key]), file, true,
						       &cells[key]);
		}
		sample(out, "", labels, (double)column_number(find_column(name), file));
	}
}

static void write_files(struct writer *out, const struct heap_list *list, u64 most)
{
	struct heap_list files = { 0 };

	for (size_t i = 0; i < list->count; i++)
		if (list->heaps[i].stat.flags & DHEAP_STAT_FILE)
			append_heap(&files, &list->heaps[i]);
	if (files.count && most) {
		qsort(files.heaps, files.count, sizeof(*files.heaps), most_resident_first);
		if (files.count > most)
			files.count = most;
		family(out, "gauge", "dmemory_file_resident_bytes",
		       "Memory of each of the files that take most.");
		write_column(out, &files, "RESIDENT");
		family(out, "gauge", "dmemory_file_capacity_bytes", "Size of each of these files.");
		write_column(out, &files, "CAPACITY");
		family(out, "gauge", "dmemory_file_holders",
		       "Opens of each, mapped ones included.");
		write_column(out, &files, "HOLDS");
	}
	free(files.heaps);
}

static double seconds(u64 ns)
{
	return (double)ns / NS_PER_SECOND;
}

static void write_lhgc(struct writer *out, const struct dmemory_stats *stats)
{
	const u64 taken[] = { stats->gc_orphans, stats->gc_idle, stats->gc_expired };

	counter(out, "dmemory_lhgc_scans_total", stats->gc_runs, "Scans that LHGC finished.");
	family(out, "counter", "dmemory_lhgc_collected_total", "Heaps that LHGC took, by reason.");
	for (u32 reason = 0; reason < ARRAY_SIZE(taken); reason++)
		sample(out, "", ONE_LABEL("reason", reason_name(reason)), (double)taken[reason]);
	counter(out, "dmemory_lhgc_abandoned_total", stats->gc_abandoned,
		"Files of killed programs that LHGC removed; they count as orphans too.");
	counter(out, "dmemory_lhgc_compactions_total", stats->compactions, "Passes of compaction.");
	counter(out, "dmemory_lhgc_moved_total", stats->heaps_moved, "Heaps that they moved.");

	family(out, "summary", "dmemory_lhgc_pause_seconds",
	       "Time of a scan or compaction; quantiles are of the latest 1024.");
	sample(out, "", ONE_LABEL("quantile", "0.5"), seconds(stats->pause_p50_ns));
	sample(out, "", ONE_LABEL("quantile", "0.99"), seconds(stats->pause_p99_ns));
	sample(out, "_sum", NULL, seconds(stats->pause_total_ns));
	sample(out, "_count", NULL, (double)stats->pause_count);
	gauge(out, "dmemory_lhgc_last_pause_seconds", seconds(stats->pause_last_ns),
	      "The latest pause.");
	gauge(out, "dmemory_lhgc_max_pause_seconds", seconds(stats->pause_max_ns),
	      "The longest pause since the module was loaded.");
}

static int run_metrics(void)
{
	struct writer out = { 0 };
	struct dmemory_stats stats;
	struct heap_list list;
	u64 files = FILES_USUAL;
	json_t *report = NULL;
	const char *argument;

	while (next_option(&argument))
		files = parse_number(argument, "--files");
	if (files > FILES_MAX)
		fail("--files: the most is %d", FILES_MAX);
	operands(0, 0);
	stats = read_stats();
	list = read_heaps();
	if (json_wanted) {
		report = must(json_object());
		out.families = add_array(report, "metrics");
	}
	write_block(&out, &stats);
	write_elastic(&out, &stats);
	write_states(&out, &list);
	write_resident(&out, &list);
	write_files(&out, &list, files);
	write_lhgc(&out, &stats);
	if (report)
		print_json(report);
	free(list.heaps);
	return EXIT_SUCCESS;
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "print metrics for Prometheus",
	.options = options,
	.examples = " dmemctl metrics >dmemory.prom.new && mv dmemory.prom.new dmemory.prom\n",
	.json = true,
	.run = run_metrics,
};
