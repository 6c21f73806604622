// SPDX-License-Identifier: MIT
/* dmemctl collect, compact and history: running LHGC, and what it took. */
#include "commands/command.h"

#define IDLE_HELP "take idle heaps too, though their holders live"

static struct {
	u32 flags;
	struct filter *filter;
	bool dry_run, failed;
	/* In the module: */
	struct dmemory_stats before, after;
	struct dmemory_collect_report report;
	u64 set_aside;
	/* Outside it: */
	struct heap_list removed, left;
} pass;

static void print_taken(const struct heap *heap)
{
	printf("  %-7s %s, %s, owner %s, created by pid %d", word(collect_reasons, heap->reason),
	       quote(heap->source).text, size_text(heap->stat.capacity).text,
	       escape(user_name(heap->stat.uid)).text, heap->pid);
	if (heap->store == STORE_FILE)
		printf(", file %s", quote(heap->path).text);
	else if (heap->store == STORE_ELASTIC)
		fputs(", elastic", stdout);
	putchar('\n');
}

/* @chosen is NULL after a whole pass. */
static void show_taken(const struct heap_list *chosen, void (*show)(const struct heap *heap))
{
	struct heap_list history = read_history();

	for_each_heap(heap, &history)
		if (heap->sequence > pass.before.gc_reclaimed &&
		    heap->sequence <= pass.after.gc_reclaimed &&
		    (!chosen || find_heap(chosen, heap->stat.id)))
			show(heap);
}

static void put_pass(const struct heap_list *chosen)
{
	put_number("orphans", pass.report.orphans);
	put_number("idle", pass.report.idle);
	put_number("expired", pass.report.expired);
	put_number("set_aside", pass.set_aside);
	put_number("slots", pass.report.slots);
	put_number("moved", pass.report.moved);
	put_number("largest_run_before", pass.before.largest_run);
	put_number("largest_run", pass.after.largest_run);
	put_number("largest_capacity", pass.after.largest_capacity);
	begin_rows("taken", NULL);
	show_taken(chosen, put_taken);
	end_rows();
}

static void print_pass(const struct heap_list *chosen)
{
	const struct dmemory_collect_report *report = &pass.report;
	u64 taken = report->orphans + report->idle + report->expired + pass.set_aside;

	if (taken) {
		printf("Collected %s (%u orphan, %u idle, %u expired",
		       count_text(taken, "heap").text, report->orphans, report->idle,
		       report->expired);
		printf(pass.set_aside ? ", %llu set aside)" : ")", pass.set_aside);
		if (report->slots)
			printf(" from %s", count_text(report->slots, "slot").text);
		puts(":");
		show_taken(chosen, print_taken);
		if (taken > DMEMORY_HISTORY_MAX)
			printf("  and %llu more\n", taken - DMEMORY_HISTORY_MAX);
	} else if (!(pass.flags & DMEMORY_COLLECT_COMPACT) && !machine_wanted) {
		puts("Nothing to collect.");
	}
	if (pass.flags & DMEMORY_COLLECT_COMPACT)
		printf("Moved %s. The largest free run has %s (%u before), room for %s.\n",
		       count_text(report->moved, "heap").text,
		       count_text(pass.after.largest_run, "slot").text, pass.before.largest_run,
		       size_text(pass.after.largest_capacity).text);
}

static void check_pass(dstatus_t status)
{
	if (status == DEPRESSURE_PERMISSION_DENIED)
		fail("cannot run LHGC: only root may (it needs CAP_SYS_ADMIN)");
	check(status, "run LHGC");
}

/* Begins the report. */
static void report_pass(const struct heap_list *chosen)
{
	pass.after = read_stats();
	pass.set_aside = pass.after.gc_set_aside - pass.before.gc_set_aside;
	begin_report(false);
	(json_wanted ? put_pass : print_pass)(chosen);
	if (memcmp(pass.before.attic_failures, pass.after.attic_failures,
		   sizeof(pass.after.attic_failures)) == 0)
		return;
	put_attic_failure(pass.after.attic_failure);
	pass.failed |= pass.flags & DMEMORY_COLLECT_SET_ASIDE;
}

static void run_whole_pass(void)
{
	pass.before = read_stats();
	check_pass(dmemory_collect_ex(pass.flags, &pass.report, sizeof(pass.report)));
	report_pass(NULL);
}

static bool goes_for_room(const struct heap *heap)
{
	if (heap->state == STATE_SET_ASIDE || heap->kept == DMEMORY_KEPT_POLICY ||
	    heap->kept == DMEMORY_KEPT_IN_USE)
		return false;
	if (heap->store == STORE_ELASTIC)
		return heap->state == DMEMORY_STATE_IDLE ||
		       ((heap->stat.flags & DHEAP_STAT_HAND_OVER || heap->patron) &&
			!heap->stat.holders);
	return heap->resident && heap->stat.flags & DHEAP_STAT_LEFT_BEHIND;
}

/* Returns NULL if a pass would take the heap. This is a forecast, and the module decides. */
static const char *why_spared(const struct heap *heap)
{
	bool takes_idle = pass.flags & DMEMORY_COLLECT_IDLE ||
			  pass.before.idle_policy == DMEMORY_IDLE_ALWAYS;

	if (heap->state == DMEMORY_STATE_ORPHAN)
		return NULL;
	if (pass.flags & DMEMORY_COLLECT_SET_ASIDE && goes_for_room(heap))
		return NULL;
	if (heap->state == DMEMORY_STATE_IDLE ||
	    (heap->state == STATE_SET_ASIDE && heap->stat.holders))
		return takes_idle ? NULL : "it is only idle, which takes --idle";
	if (heap->kept == DMEMORY_KEPT_LINGER && !heap->linger_left_ms)
		return NULL;
	if (heap->kept && heap->kept < KEPT_INHERITED)
		return meaning(kept_reasons, heap->kept);
	if (heap->state == DMEMORY_STATE_LINGERING || heap->state == STATE_SET_ASIDE)
		return "it lingers; 'dmemctl rm' removes it";
	if (heap->state == DMEMORY_STATE_DEAD)
		return "it is dead, but a pipe or unfinished I/O still has its pages";
	if (heap->stat.flags & (DHEAP_STAT_PINNED | DHEAP_STAT_OPERATOR_PINNED))
		return "it is pinned";
	return "it is held, and not idle";
}

/* Begins the report. */
static void report_rehearsal(const struct heap_list *due)
{
	begin_report(false);
	if (json_wanted) {
		put_heaps("heaps", NULL, NULL, due, NULL);
		return;
	}
	printf("Would collect %s%s\n", count_text(due->count, "heap").text, due->count ? ":" : ".");
	for_each_heap(heap, due) {
		printf("  %-9s %s", word(states, heap->state), heap_text(heap).text);
		if (heap->stat.holders)
			printf(", held by %s", holders_sentence(heap).text);
		putchar('\n');
	}
}

/* Returns false if the heap is still in RAM. */
static bool take(const struct heap *heap)
{
	u64 set_aside = read_stats().gc_set_aside;
	struct dmemory_collect_report one;
	dstatus_t status = dmemory_collect_id(heap->stat.id, pass.flags, &one, sizeof(one));

	if (status == DEPRESSURE_NOT_FOUND)
		return true;
	check_pass(status);
	pass.report.orphans += one.orphans;
	pass.report.idle += one.idle;
	pass.report.expired += one.expired;
	pass.report.slots += one.slots;
	return one.orphans || one.idle || one.expired || read_stats().gc_set_aside > set_aside ||
	       heap->state == DMEMORY_STATE_ORPHAN;
}

/* Returns how many heaps are hidden. */
static u64 run_selected(char **names)
{
	struct heap_list chosen, due = { 0 };

	pass.before = read_stats();
	if (!pass.dry_run && pass.before.restricted)
		check_pass(DEPRESSURE_PERMISSION_DENIED);
	chosen = select_heaps(pass.filter, names);
	for_each_heap(heap, &chosen) {
		const char *why = why_spared(heap);

		if (!why && !pass.dry_run && !take(heap))
			why = "it has just been used, or could not go to the attic";
		if (!why)
			keep_heap(heap, &due);
		/* To spare a heap is an error only if it was asked for by itself. */
		if (why && *names) {
			complain("cannot collect %s: %s", heap_text(heap).text, why);
			pass.failed = true;
		}
	}
	if (pass.dry_run)
		report_rehearsal(&due);
	else
		report_pass(&due);
	return chosen.hidden;
}

/* EBUSY is no failure: a file that somebody has just opened is not garbage any more. */
static void collect_foreign(const struct heap *heap, void *context UNUSED)
{
	int error;

	if (!filter_matches(pass.filter, heap))
		return;
	if (heap->state != STATE_ABANDONED) {
		keep_heap(heap, &pass.left);
		return;
	}
	error = pass.dry_run ? 0 : remove_garbage();
	if (!error) {
		keep_heap(heap, &pass.removed);
	} else if (error != EBUSY) {
		complain("cannot remove %s in %s: %s", quote(heap->path).text,
			 escape(heap->place).text,
			 error == EEXIST ? "it was wanted again, and is now named .dmemctl-*" :
					   strerror(error));
		pass.failed = true;
	}
}

static void report_foreign(void)
{
	u64 bytes = 0;

	for_each_heap(heap, &pass.removed)
		bytes += heap->resident;
	put_heaps("removed", pass.dry_run ? "Would remove:" : "Removed:",
		  "PLACE,PATH,OWNER,CAPACITY,RESIDENT,IDLE", &pass.removed, NULL);
	put_leaked(&pass.left);
	if (!json_wanted)
		printf("%s %s of known garbage with %s, and %s %zu that may be wanted.\n",
		       pass.dry_run ? "Would remove" : "Removed",
		       count_text(pass.removed.count, "file").text, size_text(bytes).text,
		       pass.dry_run ? "leave" : "left", pass.left.count);
}

static int run_collect(void)
{
	u64 unused_ms = option_value('a', parse_duration, USUAL_UNUSED_MS), hidden = 0;
	char **names = operands(0, INT_MAX);

	pass.flags = (option('i') ? DMEMORY_COLLECT_IDLE : 0) |
		     (option('s') ? DMEMORY_COLLECT_SET_ASIDE : 0);
	pass.filter = option_filter();
	pass.dry_run = option('n');
	if (machine_wanted && *names)
		fail_usage("--machine takes no operands: choose with --filter or --owner");
	if (option('a') && !machine_wanted)
		fail_usage("--age needs --machine");

	if (!module_in_view())
		begin_report(false);
	else if (pass.dry_run || pass.filter || *names)
		hidden = run_selected(names);
	else
		run_whole_pass();
	if (machine_wanted) {
		walk_leaked(collect_foreign, NULL, unused_ms);
		report_foreign();
	}
	end_view(hidden);
	return pass.failed ? EXIT_TROUBLE : EXIT_SUCCESS;
}

static int run_compact(void)
{
	pass.flags = DMEMORY_COLLECT_COMPACT | (option('i') ? DMEMORY_COLLECT_IDLE : 0);
	run_whole_pass();
	end_object();
	return EXIT_SUCCESS;
}

const struct command collect_command = {
	.name = "collect",
	.operands = "[ID|PATH...]",
	.summary = "run LHGC now, on all heaps or some, and say what it took",
	.options = {
		{ 'i', "idle", NULL, IDLE_HELP },
		{ 's', "set-aside", NULL, "send to the attic now all that a want of room would" },
		{ 'u', "owner", "USER", OWNER_HELP },
		{ 'Q', "filter", "EXPR", SELECT_HELP },
		{ 'n', "dry-run", NULL, "only say what would be taken" },
		{ 'a', "age", "TIME", "with -M: how long a file must have been unused (default 30s)" },
	},
	.examples = " dmemctl collect\n"
		    " dmemctl collect --machine --dry-run\n"
		    " dmemctl collect --idle --owner alice --dry-run\n"
		    " dmemctl collect --idle 41194967 41194969\n",
	.takes = MACHINE | JSON,
	.run = run_collect,
};

const struct command compact_command = {
	.name = "compact",
	.summary = "collect, then slide the heaps together to join the holes",
	.options = {
		{ 'i', "idle", NULL, IDLE_HELP },
	},
	.examples = " dmemctl compact && dmemctl map\n",
	.takes = JSON,
	.run = run_compact,
};

static int run_history(void)
{
	struct dmemory_stats stats = read_stats();
	struct heap_list list = read_history();
	u64 taken = stats.gc_reclaimed, kept = MIN(taken, DMEMORY_HISTORY_MAX);

	close_device();
	begin_report(false);
	begin_rows("taken", NULL);
	for_each_heap(heap, &list)
		put_taken(heap);
	end_rows();
	put_attic_failure(stats.attic_failure);
	end_view(kept > list.count ? kept - list.count : 0);
	if (taken > kept)
		complain("this is only a part: LHGC took %llu more, too long ago for details",
			 taken - kept);
	return EXIT_SUCCESS;
}

const struct command history_command = {
	.name = "history",
	.summary = "list the heaps and files that LHGC took or set aside lately",
	.examples = " dmemctl history\n"
		    " dmemctl history --json | jq -r '.taken[].path // empty'\n",
	.takes = JSON | COLOR,
	.run = run_history,
};
