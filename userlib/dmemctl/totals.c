// SPDX-License-Identifier: MIT
/* dmemctl status */
#include "totals.h"

#include <stdio.h>
#include <stdlib.h>

#include "block.h"
#include "command.h"
#include "fail.h"
#include "json.h"
#include "output.h"
#include "text.h"

static const struct command_option options[] = {
	{ 'b', "bytes", NULL, "give sizes in bytes" },
	{ 0 },
};

static void set_block(json_t *block, const struct dmemory_stats *stats)
{
	set_number(block, "size", stats->total);
	set_number(block, "used", stats->used);
	set_number(block, "heaps", stats->heap_count);
	set_number(block, "slot_size", stats->block_step);
	set_number(block, "total_slots", stats->total_slots);
	set_number(block, "free_slots", stats->free_slots);
	set_number(block, "peak_slots", stats->peak_slots);
	set_number(block, "largest_run", stats->largest_run);
	set_number(block, "largest_capacity", stats->largest_capacity);
	set_number(block, "creates_refused", stats->creates_refused);
}

static void set_parameters(json_t *parameters, const struct dmemory_stats *stats)
{
	set_number(parameters, "size_mb", stats->size_mb);
	set_number(parameters, "scan_ms", stats->scan_ms);
	set_number(parameters, "idle_scans", stats->idle_scans);
	set_text(parameters, "idle_policy", idle_policy_name(stats->idle_policy));
	set_text(parameters, "fit", fit_name(stats->fit));
	set_number(parameters, "user_quota_pct", stats->user_quota_pct);
}

static void set_lhgc(json_t *lhgc, const struct dmemory_stats *stats)
{
	json_t *pauses;

	set_number(lhgc, "scans", stats->gc_runs);
	set_number(lhgc, "collected", stats->gc_reclaimed);
	set_number(lhgc, "orphans", stats->gc_orphans);
	set_number(lhgc, "idle", stats->gc_idle);
	set_number(lhgc, "expired", stats->gc_expired);
	set_number(lhgc, "own_leaks", stats->own_leaks);
	set_number(lhgc, "compactions", stats->compactions);
	set_number(lhgc, "moved", stats->heaps_moved);
	pauses = add_object(lhgc, "pauses");
	set_number(pauses, "count", stats->pause_count);
	set_number(pauses, "last_ns", stats->pause_last_ns);
	set_number(pauses, "p50_ns", stats->pause_p50_ns);
	set_number(pauses, "p99_ns", stats->pause_p99_ns);
	set_number(pauses, "max_ns", stats->pause_max_ns);
	set_number(pauses, "total_ns", stats->pause_total_ns);
}

json_t *totals_json(const struct dmemory_stats *stats)
{
	json_t *report = must(json_object());

	set_block(add_object(report, "block"), stats);
	set_parameters(add_object(report, "parameters"), stats);
	set_lhgc(add_object(report, "lhgc"), stats);
	return report;
}

static void heading(const char *text)
{
	printf("%s%s%s\n", color(COLOR_BOLD), text, color(COLOR_OFF));
}

static void print_block(const struct dmemory_stats *stats, struct phrase (*size)(u64 bytes))
{
	u32 taken = stats->total_slots - stats->free_slots;

	heading("Block");
	printf("  Size:              %s\n", size(stats->total).text);
	printf("  Used:              %s in %s\n", size(stats->used).text,
	       count_text(stats->heap_count, "heap").text);
	printf("  Slots:             %u of %u taken (%.0f%%), %u free, peak %u\n", taken,
	       stats->total_slots, 100.0 * taken / stats->total_slots, stats->free_slots,
	       stats->peak_slots);
	printf("  Largest free run:  %s, room for %s\n",
	       count_text(stats->largest_run, "slot").text, size(stats->largest_capacity).text);
	printf("  Creates refused:   %llu\n", stats->creates_refused);
}

static void print_parameters(const struct dmemory_stats *stats)
{
	heading("Parameters");
	printf("  size_mb:           %u\n", stats->size_mb);
	printf("  scan_ms:           %u\n", stats->scan_ms);
	if (stats->idle_scans)
		printf("  idle_scans:        %u (idle after %s)\n", stats->idle_scans,
		       duration_text((u64)stats->idle_scans * stats->scan_ms).text);
	else
		puts("  idle_scans:        0 (never idle)");
	printf("  idle_policy:       %s\n", idle_policy_name(stats->idle_policy));
	printf("  fit:               %s\n", fit_name(stats->fit));
	printf("  user_quota_pct:    %u\n", stats->user_quota_pct);
}

static void print_lhgc(const struct dmemory_stats *stats)
{
	heading("LHGC");
	printf("  Scans:             %llu\n", stats->gc_runs);
	printf("  Collected:         %s (%llu orphan, %llu idle, %llu expired)\n",
	       count_text(stats->gc_reclaimed, "heap").text, stats->gc_orphans, stats->gc_idle,
	       stats->gc_expired);
	printf("  Compactions:       %llu, moving %s\n", stats->compactions,
	       count_text(stats->heaps_moved, "heap").text);
	printf("  Pauses:            %llu", stats->pause_count);
	if (stats->pause_count)
		printf(" (last %s, p50 %s, p99 %s, max %s)", pause_text(stats->pause_last_ns).text,
		       pause_text(stats->pause_p50_ns).text, pause_text(stats->pause_p99_ns).text,
		       pause_text(stats->pause_max_ns).text);
	putchar('\n');
}

static int run_status(void)
{
	struct dmemory_stats stats;
	const char *argument;
	bool bytes = false;

	while (next_option(&argument))
		bytes = true;
	operands(0, 0);
	stats = read_stats();
	if (json_wanted) {
		print_json(totals_json(&stats));
	} else {
		print_block(&stats, bytes ? number_text : size_text);
		print_parameters(&stats);
		print_lhgc(&stats);
	}
	return EXIT_SUCCESS;
}

const struct command status_command = {
	.name = "status",
	.summary = "show the block's use, the parameters and LHGC's counters",
	.options = options,
	.examples = " dmemctl status\n"
		    " dmemctl status --json | jq .lhgc.pauses.p99_ns\n",
	.json = true,
	.color = true,
	.run = run_status,
};
