// SPDX-License-Identifier: MIT
/* dmemctl collect and dmemctl compact */
#include <stdio.h>
#include <stdlib.h>

#include "base/fail.h"
#include "base/text.h"
#include "base/words.h"
#include "commands/command.h"
#include "input/device.h"
#include "input/id_lookup.h"
#include "output/collection.h"
#include "output/json.h"

static const struct command_option options[] = {
	{ 'i', "idle", NULL, "take idle heaps too, though their holders live" },
	{ 0 },
};

struct pass {
	u32 flags;
	struct dmemory_stats before, after;
	struct dmemory_collect_report report;
	json_t *taken;
};

static void print_taken(const struct dmemory_collection *heap)
{
	printf("  %-7s %s, %s, owner %s, created by pid %d", reason_name(heap->reason),
	       quote(heap->source).text, size_text(heap->capacity).text,
	       escape(user_name(heap->uid)).text, heap->pid);
	if (heap->flags & DHEAP_STAT_FILE)
		printf(", file %s", quote(collection_name(heap).text).text);
	else if (heap->flags & DHEAP_STAT_ELASTIC)
		fputs(", elastic", stdout);
	putchar('\n');
}

static int note_taken(const struct dmemory_collection *heap, void *context)
{
	const struct pass *pass = context;

	if (heap->sequence <= pass->before.gc_reclaimed ||
	    heap->sequence > pass->after.gc_reclaimed)
		return 0;
	if (pass->taken)
		set_collection(add_object(pass->taken, NULL), heap);
	else
		print_taken(heap);
	return 0;
}

static void print_pass_json(struct pass *pass)
{
	json_t *report = must(json_object());

	set_number(report, "orphans", pass->report.orphans);
	set_number(report, "idle", pass->report.idle);
	set_number(report, "expired", pass->report.expired);
	set_number(report, "slots", pass->report.slots);
	set_number(report, "moved", pass->report.moved);
	set_number(report, "largest_run_before", pass->before.largest_run);
	set_number(report, "largest_run", pass->after.largest_run);
	set_number(report, "largest_capacity", pass->after.largest_capacity);
	pass->taken = add_array(report, "taken");
	check(dmemory_history(note_taken, pass), "read LHGC's history");
	print_json(report);
}

static void print_pass(struct pass *pass)
{
	const struct dmemory_collect_report *report = &pass->report;
	u32 taken = report->orphans + report->idle + report->expired;

	if (taken) {
		printf("Collected %s (%u orphan, %u idle, %u expired)",
		       count_text(taken, "heap").text, report->orphans, report->idle,
		       report->expired);
		if (report->slots)
			printf(" from %s", count_text(report->slots, "slot").text);
		puts(":");
		check(dmemory_history(note_taken, pass), "read LHGC's history");
		if (taken > DMEMORY_HISTORY_MAX)
			printf("  and %u more\n", taken - DMEMORY_HISTORY_MAX);
	} else if (!(pass->flags & DMEMORY_COLLECT_COMPACT)) {
		puts("Nothing to collect.");
	}
	if (pass->flags & DMEMORY_COLLECT_COMPACT)
		printf("Moved %s. The largest free run has %s (%u before), room for %s.\n",
		       count_text(report->moved, "heap").text,
		       count_text(pass->after.largest_run, "slot").text, pass->before.largest_run,
		       size_text(pass->after.largest_capacity).text);
}

static int run_pass(u32 flags)
{
	struct pass pass = { .flags = flags };
	const char *argument;
	dstatus_t status;

	while (next_option(&argument))
		pass.flags |= DMEMORY_COLLECT_IDLE;
	operands(0, 0);
	pass.before = read_stats();
	status = dmemory_collect_ex(pass.flags, &pass.report, sizeof(pass.report));
	if (status == DEPRESSURE_PERMISSION_DENIED)
		fail("cannot run LHGC: only root may (it needs CAP_SYS_ADMIN)");
	check(status, "run LHGC");
	pass.after = read_stats();
	if (json_wanted)
		print_pass_json(&pass);
	else
		print_pass(&pass);
	return EXIT_SUCCESS;
}

static int run_collect(void)
{
	return run_pass(0);
}

static int run_compact(void)
{
	return run_pass(DMEMORY_COLLECT_COMPACT);
}

const struct command collect_command = {
	.name = "collect",
	.summary = "run LHGC now, and say what it took",
	.options = options,
	.examples = " dmemctl collect\n"
		    " dmemctl collect --idle --json\n",
	.json = true,
	.run = run_collect,
};

const struct command compact_command = {
	.name = "compact",
	.summary = "collect, then slide the heaps together to join the holes",
	.options = options,
	.examples = " dmemctl compact && dmemctl map\n",
	.json = true,
	.run = run_compact,
};
