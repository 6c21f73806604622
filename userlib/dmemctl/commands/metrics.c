// SPDX-License-Identifier: MIT
/* dmemctl metrics. No label carries a user's text, so the series are always the same few. */
#include <stdio.h>
#include <stdlib.h>

#include "base/fail.h"
#include "base/words.h"
#include "commands/command.h"
#include "input/device.h"
#include "output/json.h"

#define NS_PER_SECOND 1e9

/* The family being written; for JSON, also where it and its samples go. */
struct writer {
	const char *name;
	json_t *families;
	json_t *samples;
};

static void family(struct writer *out, const char *type, const char *name, const char *help)
{
	json_t *object;

	out->name = name;
	if (!out->families) {
		printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
		return;
	}
	object = add_object(out->families, NULL);
	set_text(object, "name", name);
	set_text(object, "type", type);
	set_text(object, "help", help);
	out->samples = add_array(object, "samples");
}

static void sample(struct writer *out, const char *suffix, const char *label, const char *text,
		   double value)
{
	json_t *object, *labels;
	char name[80];

	snprintf(name, sizeof(name), "%s%s", out->name, suffix);
	if (!out->families) {
		if (label)
			printf("%s{%s=\"%s\"} %.15g\n", name, label, text, value);
		else
			printf("%s %.15g\n", name, value);
		return;
	}
	object = add_object(out->samples, NULL);
	set_text(object, "name", name);
	labels = add_object(object, "labels");
	if (label)
		set_text(labels, label, text);
	set_value(object, "value", json_real(value));
}

static void gauge(struct writer *out, const char *name, double value, const char *help)
{
	family(out, "gauge", name, help);
	sample(out, "", NULL, NULL, value);
}

static void counter(struct writer *out, const char *name, u64 value, const char *help)
{
	family(out, "counter", name, help);
	sample(out, "", NULL, NULL, (double)value);
}

static void write_block(struct writer *out, const struct dmemory_stats *stats)
{
	gauge(out, "dmemory_size_bytes", (double)stats->total, "Size of the block.");
	gauge(out, "dmemory_used_bytes", (double)stats->used, "Sum of the heaps' used bytes.");
	gauge(out, "dmemory_largest_capacity_bytes", (double)stats->largest_capacity,
	      "Largest heap that fits without compaction.");
	gauge(out, "dmemory_slots", stats->total_slots, "Slots in the block.");
	gauge(out, "dmemory_free_slots", stats->free_slots, "Slots that no heap has.");
	gauge(out, "dmemory_peak_slots", stats->peak_slots, "Most slots ever taken at once.");
	gauge(out, "dmemory_largest_run_slots", stats->largest_run, "Largest run of free slots.");
	gauge(out, "dmemory_heaps", stats->heap_count, "Heaps, not counting dead ones.");
	counter(out, "dmemory_creates_refused_total", stats->creates_refused,
		"Creates that found no room or no quota.");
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
		sample(out, "", "state", state_name(state), heaps[state]);
	family(out, "gauge", "dmemory_visible_capacity_bytes", "Capacity of these heaps.");
	for (u32 state = 0; state < STATE_COUNT; state++)
		sample(out, "", "state", state_name(state), capacity[state]);
}

static double seconds(u64 ns)
{
	return (double)ns / NS_PER_SECOND;
}

static void write_lhgc(struct writer *out, const struct dmemory_stats *stats)
{
	const u64 taken[REASON_COUNT] = { stats->gc_orphans, stats->gc_idle, stats->gc_expired };

	counter(out, "dmemory_lhgc_scans_total", stats->gc_runs, "Scans that LHGC finished.");
	family(out, "counter", "dmemory_lhgc_collected_total", "Heaps that LHGC took, by reason.");
	for (u32 reason = 0; reason < REASON_COUNT; reason++)
		sample(out, "", "reason", reason_name(reason), (double)taken[reason]);
	counter(out, "dmemory_lhgc_compactions_total", stats->compactions, "Passes of compaction.");
	counter(out, "dmemory_lhgc_moved_total", stats->heaps_moved, "Heaps that they moved.");

	family(out, "summary", "dmemory_lhgc_pause_seconds",
	       "Time of a scan or compaction; quantiles are of the latest 1024.");
	sample(out, "", "quantile", "0.5", seconds(stats->pause_p50_ns));
	sample(out, "", "quantile", "0.99", seconds(stats->pause_p99_ns));
	sample(out, "_sum", NULL, NULL, seconds(stats->pause_total_ns));
	sample(out, "_count", NULL, NULL, (double)stats->pause_count);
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
	json_t *report = NULL;

	operands(0, 0);
	stats = read_stats();
	list = read_heaps();
	if (json_wanted) {
		report = must(json_object());
		out.families = add_array(report, "metrics");
	}
	write_block(&out, &stats);
	write_states(&out, &list);
	write_lhgc(&out, &stats);
	if (report)
		print_json(report);
	free(list.heaps);
	return EXIT_SUCCESS;
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "print metrics for Prometheus",
	.examples = " dmemctl metrics >dmemory.prom.new && mv dmemory.prom.new dmemory.prom\n",
	.json = true,
	.run = run_metrics,
};
