// SPDX-License-Identifier: MIT
/* dmemctl leaks, as things are now. snapshot.c compares two moments. */
#include <poll.h>

#include "commands/command.h"

#define USUAL_AGE_MS 300000 /* where idle_scans is 0 */
#define ARRAY_PREFIX "dmemory-array/"
#define RECEIPT_MS 1000
#define PARTS 4 /* of a span, each of which must have added heaps */
#define UNEVEN 4 /* how many times more one part may have added than another */
#define STEPS 8 /* between the looks of a watch */

struct findings found;
static u64 least_ms; /* how long a heap must have looked forgotten to be a suspect */
static u64 unused_ms; /* how long a segment of the machine must have been unused to be a leak */
static u64 watch_ms;

/* Heaps with the same source, owner and state. */
struct group {
	const struct heap *longest_idle;
	struct total total;
};

/* A held heap that is set aside counts too, since only an idle one goes to the attic. */
static bool is_leak(const struct heap *heap)
{
	return is_orphan(heap) || heap->state == DMEMORY_STATE_IDLE ||
	       (heap->state == STATE_SET_ASIDE && heap->stat.holders);
}

static bool is_inherited(const struct heap *heap)
{
	return !heap->kept && !is_leak(heap) && why_kept(heap);
}

static bool is_unheld_file(const struct heap *heap)
{
	return heap->kept && heap->store == STORE_FILE;
}

/* A pin is how somebody says that the heap is meant to be there. */
static bool is_old_and_unexplained(const struct heap *heap, u64 ms)
{
	return ms >= least_ms &&
	       !(heap->stat.flags & (DHEAP_STAT_PINNED | DHEAP_STAT_OPERATOR_PINNED)) &&
	       why_kept(heap) != KEPT_INHERITED;
}

static bool is_mapped_and_alone(const struct heap *heap)
{
	bool mapped = heap->stat.flags & DHEAP_STAT_FILE ? heap->stat.holders : heap->exports;

	return mapped && is_old_and_unexplained(heap, heap->age_ms) && holders_of(heap).count <= 1;
}

/* A receiver that waits takes a Python array at once, so --age would be far too long. */
static bool is_unreceived(const struct heap *heap)
{
	return starts_with(heap->name, ARRAY_PREFIX) &&
	       heap->linger_left_ms == DHEAP_LINGER_FOREVER &&
	       is_old_and_unexplained(heap, heap->unheld_ms < RECEIPT_MS ? heap->unheld_ms : ~0ULL);
}

static bool is_unopened(const struct heap *heap)
{
	bool meant_to_last = heap->kept == DMEMORY_KEPT_SYNCED ||
			     heap->kept == DMEMORY_KEPT_STICKY ||
			     heap->kept == DMEMORY_KEPT_PATTERN;

	return !meant_to_last && !is_orphan(heap) && !is_left_behind(heap) &&
	       !is_unreceived(heap) && heap->linger_left_ms == DHEAP_LINGER_FOREVER &&
	       is_old_and_unexplained(heap, heap->unheld_ms);
}

static bool is_unlinked_and_unused(const struct heap *heap)
{
	u32 naming = heap->stat.flags & (DHEAP_STAT_SHARED | DHEAP_STAT_NAMED | DHEAP_STAT_FILE);

	return naming == DHEAP_STAT_SHARED && heap->state == DMEMORY_STATE_LIVE && !heap->exports &&
	       is_old_and_unexplained(heap, heap->idle_ms);
}

static const struct reason {
	const char *name, *title, *columns;
	bool (*fits)(const struct heap *heap);
} reasons[] = {
	{ "inherited", "Suspects (normal if the holder is a daemon that forked):",
	  "SOURCE,NAME,OWNER,CREATOR,HOLDERS,CAPACITY,AGE,KEPT", is_inherited },
	{ "mapped",
	  "Suspects, mapped (one process alone has it mapped or open, and its use cannot be seen):",
	  "ID,SOURCE,NAME,PATH,OWNER,HOLDERS,RESERVED,RESIDENT,AGE", is_mapped_and_alone },
	{ "unopened",
	  "Suspects, unopened (it lingers for ever, and nobody has opened it for long):",
	  "ID,SOURCE,NAME,PATH,OWNER,RESERVED,RESIDENT,UNHELD", is_unopened },
	{ "unreceived", "Suspects, unreceived (a Python array that nobody has received yet):",
	  "ID,SOURCE,NAME,OWNER,CREATOR,CAPACITY,RESIDENT,UNHELD", is_unreceived },
	{ "unlinked",
	  "Suspects, unlinked (it has lost its name, and its holders have not used it for long):",
	  "ID,SOURCE,OWNER,HOLDERS,RESERVED,RESIDENT,IDLE", is_unlinked_and_unused },
};

/* People get a table for each reason. Programs get one array, and the inherited once more. */
static void put_suspects(const struct heap_list *list)
{
	const struct reason *reason = reasons, *end = reasons + ARRAY_SIZE(reasons);
	struct column_list columns = choose_columns(NULL);

	found.suspects = put_heaps(reason->name, reason->title, reason->columns, list,
				   reason->fits);
	if (!json_wanted) {
		while (++reason < end)
			found.forgotten += put_heaps(NULL, reason->title, reason->columns, list,
						     reason->fits);
		return;
	}
	begin_rows("suspected", NULL);
	for (; reason < end; reason++) {
		for_each_heap(heap, list) {
			if (!reason->fits(heap))
				continue;
			next_row();
			put_text("reason", reason->name);
			put_columns(&columns, heap, false);
			found.forgotten += reason != reasons;
		}
	}
	end_rows();
}

/* A process's hold on a heap, as one look found it. */
struct sighting {
	pid_t pid;
	u32 look;
	u64 age_ms, reserved;
};

struct grower {
	u64 heaps; /* how many it holds now */
	u64 before, reserved; /* what its heaps had reserved at the start of the span, and now */
	u64 span_ms;
};

static struct {
	struct sighting *all;
	size_t count;
	u32 look; /* the one that is under way */
} seen;

/* Says whether the process of the sightings from @first to before @end only grows. */
typedef bool judge_t(const struct sighting *first, const struct sighting *end,
		     struct grower *grower);

static void add_sightings(const struct heap *heap, void *context UNUSED)
{
	struct holders holders = holders_of(heap);

	for (u32 i = 0; i < holders.count; i++)
		APPEND(seen.all, seen.count,
		       (struct sighting){ holders.pids[i], seen.look, heap->age_ms,
					  heap->reserved });
}

static int compare_pids(const void *left, const void *right)
{
	return ((const struct sighting *)left)->pid - ((const struct sighting *)right)->pid;
}

static void put_growers(const char *title, judge_t *judge)
{
	if (seen.count)
		qsort(seen.all, seen.count, sizeof(*seen.all), compare_pids);
	begin_rows("growing", title);
	for (size_t first = 0, end = 0; first < seen.count; first = end) {
		pid_t pid = seen.all[first].pid;
		struct grower grower;

		while (end < seen.count && seen.all[end].pid == pid)
			end++;
		if (!judge(seen.all + first, seen.all + end, &grower))
			continue;
		next_row();
		put_text("COMMAND", process_name(pid));
		put_number("PID", pid);
		put_number("HEAPS", grower.heaps);
		put_size("BEFORE", grower.before);
		put_size("RESERVED", grower.reserved);
		put_figure("SPAN", grower.span_ms, UNIT_MS);
		found.growing++;
	}
	end_section(0);
}

/* The heaps of a healthy process are mostly young, while a leak's ages are spread evenly. */
static bool added_evenly(const struct sighting *first, const struct sighting *end, u64 span_ms,
			 struct grower *grower)
{
	u64 added[PARTS] = { 0 }, most = 0;

	*grower = (struct grower){ .heaps = end - first, .span_ms = span_ms };
	for (; first < end; first++) {
		grower->reserved += first->reserved;
		if (first->age_ms >= span_ms)
			grower->before += first->reserved;
		else if (++added[first->age_ms * PARTS / span_ms] > most)
			most++;
	}
	for (int part = 0; part < PARTS; part++)
		if (!added[part] || added[part] * UNEVEN < most)
			return false;
	return true;
}

/* Ever longer spans are tried, since a leak may be slow, or may have begun late. */
static bool judge_ages(const struct sighting *first, const struct sighting *end,
		       struct grower *grower)
{
	for (u64 span_ms = least_ms ?: 1;; span_ms *= 2) {
		bool even = added_evenly(first, end, span_ms, grower);

		if (even || !grower->before)
			return grower->before;
	}
}

/* A total only grows if it rose more than once and never fell. */
static bool judge_looks(const struct sighting *first, const struct sighting *end,
			struct grower *grower)
{
	u64 totals[STEPS + 1] = { 0 }, rises = 0;

	*grower = (struct grower){ .span_ms = watch_ms };
	for (; first < end; first++) {
		totals[first->look] += first->reserved;
		grower->heaps += first->look == STEPS;
	}
	grower->before = totals[0];
	grower->reserved = totals[STEPS];
	for (int step = 0; step < STEPS; step++) {
		if (totals[step + 1] < totals[step])
			return false;
		rises += totals[step + 1] > totals[step];
	}
	return rises > 1;
}

/* Looks at the holders' totals several times during the watch. */
static void watch_holders(void)
{
	u64 start = clock_us(CLOCK_MONOTONIC);

	for (; seen.look <= STEPS; seen.look++) {
		int wait;

		while ((wait = time_left(start, watch_ms / STEPS * seen.look)))
			poll(NULL, 0, wait);
		walk_heaps(add_sightings, NULL);
		close_device();
		forget_holders();
	}
}

static void put_arenas(struct heap_list *list)
{
	struct arenas arenas = look_into_arenas(list, list->count);

	begin_rows("arenas", "Arenas:");
	for (size_t i = 0; i < arenas.count; i++) {
		const struct arena_look *look = &arenas.looks[i];

		found.arenas += look->unreachable && !look->managed;
		next_row();
		put_number("ID", look->heap->stat.id);
		put_text("SOURCE", look->heap->source);
		put_name(look->heap);
		put_number("uid", look->heap->stat.uid);
		put_flag("MANAGED", look->managed);
		put_size("ROOM", look->room);
		put_fact("FULL", percent_text(look->allocated, look->room).text, CELL_FIGURE, NULL);
		put_size("allocated", look->allocated);
		put_size("largest_hole", look->largest_hole);
		put_number("REFUSED", look->refused);
		put_size("UNREACHABLE", look->unreachable);
	}
	end_section(0);
	put_number("unread_arenas", arenas.unread);
	found.unread = arenas.unread;
}

static int compare_groups(const struct heap *a, const struct heap *b)
{
	if (a->stat.uid != b->stat.uid)
		return COMPARE(a->stat.uid, b->stat.uid);
	return COMPARE(a->state, b->state) ?: strcmp(a->source, b->source);
}

static int largest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->total.capacity != b->total.capacity)
		return COMPARE(b->total.capacity, a->total.capacity);
	return compare_groups(a->longest_idle, b->longest_idle);
}

static void put_group(const struct group *group)
{
	const struct heap *heap = group->longest_idle;

	next_row();
	put_text("SOURCE", heap->source);
	put_owner(heap->stat.uid);
	put_text("STATE", word(states, heap->state));
	put_number("HEAPS", group->total.heaps);
	put_size("CAPACITY", group->total.capacity);
	put_size("USED", group->total.used);
	put_figure("IDLE", heap->idle_ms, UNIT_MS);
	put_number("CREATOR", heap->pid);
}

/* Sorts @list. */
static void put_leaks(struct heap_list *list)
{
	struct group *groups = NULL, *group = NULL;
	size_t count = 0;

	sort_heaps(list, compare_groups);
	for_each_heap(heap, list) {
		if (!is_leak(heap))
			continue;
		if (!group || compare_groups(heap, group->longest_idle))
			APPEND(groups, count, (struct group){ .longest_idle = heap });
		group = &groups[count - 1];
		if (heap->idle_ms > group->longest_idle->idle_ms)
			group->longest_idle = heap;
		add_to_total(&group->total, heap);
		found.leaks++;
	}
	if (count)
		qsort(groups, count, sizeof(*groups), largest_first);
	begin_rows("sources", NULL);
	for (size_t i = 0; i < count; i++)
		put_group(&groups[i]);
	end_rows();
	free(groups);
}

/* Begins the report. */
static void report_module(void)
{
	struct dmemory_stats stats = read_stats();
	u32 attic_failure = 0;
	struct heap_list list;

	least_ms = option_value('a', parse_duration,
				stats.idle_scans ? (u64)stats.idle_scans * stats.scan_ms :
						   USUAL_AGE_MS);
	if (watch_ms)
		watch_holders();
	list = read_heaps();
	close_device();
	for_each_heap(heap, &list) {
		found.left += is_left_behind(heap);
		attic_failure = heap->attic_failure ?: attic_failure;
		if (!watch_ms)
			add_sightings(heap, NULL);
	}
	found.hidden = list.hidden;
	begin_report(false);
	put_heaps("files", "Files that nobody holds:",
		  "SOURCE,PATH,OWNER,CREATOR,CAPACITY,RESIDENT,AGE,STATE,KEPT", &list,
		  is_unheld_file);
	put_suspects(&list);
	if (watch_ms)
		put_growers("Holders whose total only grows:", judge_looks);
	else
		put_growers(
			"Holders whose total only grows (to judge by their heaps' ages; --watch makes sure):",
			judge_ages);
	if (option('A'))
		put_arenas(&list);
	put_leaks(&list);
	put_attic_failure(attic_failure);
}

/* Begins the report. */
static void report_now(void)
{
	struct heap_list left = { 0 };

	if (machine_wanted)
		walk_leaked(keep_heap, &left, unused_ms);
	if (module_in_view())
		report_module();
	else
		begin_report(false);
	if (machine_wanted)
		put_leaked(&left);
	for_each_heap(heap, &left) {
		found.unproved += heap->kept == KEPT_UNPROVED;
		found.foreign_bytes += heap->kept == KEPT_UNPROVED ? 0 : heap->resident;
		found.garbage += heap->state == STATE_ABANDONED;
	}
	found.foreign = left.count - found.unproved;
}

static bool has_doubts(void)
{
	return found.suspects || found.left || found.forgotten || found.growing || found.arenas ||
	       found.unproved;
}

/* Prints a sentence that starts with such as "2 heaps", unless there are none. */
#define say(count, noun, rest, ...) \
	((count) ? printf("%s " rest ".\n", count_text(count, noun).text, ##__VA_ARGS__) : 0)

static void print_all_clear(void)
{
	if (found.hidden || found.unread || unseen.count)
		puts("No leak among what could be seen.");
	else if (machine_wanted)
		printf("No leak: each segment has a holder, or was used within %s.\n",
		       duration_text(unused_ms).text);
	else
		puts("No heap leaked.");
	if (!machine_wanted)
		puts("This leaves out tmpfs, hugetlbfs and System V: see 'dmemctl leaks --machine'.");
}

static void print_verdict(void)
{
	say(found.suspects, "heap", "may have leaked: only inheritance keeps %s",
	    found.suspects > 1 ? "them" : "it");
	say(found.left, "file", "may have leaked: the creator has ended, and nobody holds %s",
	    found.left > 1 ? "them" : "it");
	say(found.forgotten, "heap",
	    "may have been forgotten; 'dmemctl pin' clears one that is meant to stay");
	say(found.growing, "holder", "may be leaking: the total only grows");
	say(found.arenas, "arena", "may have leaked objects: no root leads to them");
	say(found.unproved, "file", "may have leaked: no holder is in sight");
	say(found.leaks, "heap", "leaked");
	if (found.foreign)
		printf("Left behind: %s with %s, held by nobody and unused for %s.\n",
		       count_text(found.foreign, "segment").text,
		       size_text(found.foreign_bytes).text, duration_text(unused_ms).text);
	if (found.garbage)
		printf("'dmemctl collect --machine' removes the %s of known garbage.\n",
		       count_text(found.garbage, "file").text);
	if (!found.leaks && !found.foreign && !has_doubts())
		print_all_clear();
	if (found.hidden)
		printf("This is only a part: %s of other users could not be seen. Root sees all.\n",
		       count_text(found.hidden, "heap").text);
	if (found.unread)
		printf("This is only a part: %s could not be read as an arena, or at all.\n",
		       count_text(found.unread, "heap").text);
	for (size_t i = 0; i < unseen.count; i++)
		printf("This is only a part: %s.\n", unseen.notes[i]);
}

static int run_leaks(void)
{
	char **paths = operands(0, 2);

	unused_ms = option_value('a', parse_duration, USUAL_UNUSED_MS);
	watch_ms = option_value('w', parse_duration, 0);
	if (option('w') && (!watch_ms || watch_ms == DHEAP_LINGER_FOREVER))
		fail("--watch must be more than 0, and must end");
	if (paths[0] && (option('a') || watch_ms || option('A') || machine_wanted))
		fail_usage(
			"--age, --watch, --arenas and --machine look at the present, and take no snapshot");
	if (paths[0])
		report_changes(paths[0], paths[1]);
	else
		report_now();
	put_number("leaks", found.leaks + found.foreign);
	put_number("suspects", found.suspects + found.forgotten + found.unproved);
	put_number("left_behind", found.left);
	put_hidden(found.hidden);
	end_object();
	if (!json_wanted)
		print_verdict();
	return found.leaks || found.foreign || (option('s') && has_doubts()) ? EXIT_LEAK :
									       EXIT_SUCCESS;
}

const struct command leaks_command = {
	.name = "leaks",
	.operands = "[BEFORE [AFTER]]",
	.summary = "find leaks, now or since a snapshot; exit with 1 if there is one",
	.options = {
		{ 's', "strict", NULL, "exit with 1 for a suspect too" },
		{ 'a', "age", "TIME",
		  "suspect what has looked forgotten this long (default: as idle; -M: 30s)" },
		{ 'w', "watch", "TIME", "first watch this long for holders whose total only grows" },
		{ 'A', "arenas", NULL, "look inside arenas too" },
	},
	.examples =
		" dmemctl leaks --machine\n"
		" dmemctl leaks --watch 1min --arenas\n"
		" dmemctl snapshot >before.ndjson && make check && dmemctl leaks before.ndjson\n",
	.takes = MACHINE | JSON | COLOR,
	.run = run_leaks,
};
