// SPDX-License-Identifier: MIT
/*
 * dmemctl snapshot, and what changed between two. dmemctl(1) defines the file, which must stay
 * readable. Unknown members are ignored, so that version 1 can grow.
 */
#include <stdint.h>

#include "commands/command.h"

#define SNAPSHOT_FORMAT "dmemory-snapshot"
#define SNAPSHOT_VERSION 1
#define BOOT_ID "/proc/sys/kernel/random/boot_id"
#define UUID_LENGTH 36
#define LINE_MAX_BYTES (4 << 20) /* a full history of odd names needs half of it */

struct snapshot {
	char boot_id[40];
	u64 load_id; /* tells loads of the module apart within a boot */
	u64 uptime_ms; /* when it was taken */
	u32 uid; /* who took it */
	u64 collected; /* heaps that LHGC had taken so far, of any owner */
	u64 own_leaks; /* orphans and idle heaps of @uid among them */
	struct heap_list taken; /* those of these that the module still remembered */
	struct heap_list list;
};

static struct lines input; /* the snapshot that is being read */

static void note_taken(struct snapshot *snapshot, const struct heap *heap)
{
	struct heap *listed = find_heap(&snapshot->list, heap->stat.id);

	/* LHGC took it after the list was read. It is counted, so it must not be listed too. */
	if (listed)
		listed->state = DMEMORY_STATE_DEAD;
	if (heap->stat.uid == snapshot->uid && heap->reason != DMEMORY_REASON_EXPIRED &&
	    snapshot->taken.count < DMEMORY_HISTORY_MAX)
		keep_heap(heap, &snapshot->taken);
}

/* @keep gets each heap and the snapshot's list, once the boot and the load are known. */
static void take_snapshot(struct snapshot *snapshot, heap_visitor_t *keep)
{
	struct dmemory_stats stats;
	struct heap_list history;

	snapshot->load_id = read_stats().load_id;
	if (!read_start(BOOT_ID, snapshot->boot_id, UUID_LENGTH + 1))
		fail("cannot read " BOOT_ID ": %m");
	/* In this order, a heap that LHGC takes meanwhile is either listed or counted. */
	snapshot->list.hidden = walk_heaps(keep, &snapshot->list);
	stats = read_stats();
	snapshot->collected = stats.gc_reclaimed;
	snapshot->own_leaks = stats.own_leaks;
	snapshot->uid = geteuid();
	history = read_history();
	for_each_heap(heap, &history)
		if (heap->sequence <= snapshot->collected &&
		    heap->reason != DMEMORY_REASON_SET_ASIDE)
			note_taken(snapshot, heap);
	free_heaps(&history);
	close_device();
	snapshot->uptime_ms = clock_us(CLOCK_BOOTTIME) / 1000;
}

static int run_snapshot(void)
{
	struct column_list columns = choose_columns(NULL);
	struct snapshot *snapshot = must(calloc(1, sizeof(*snapshot)));

	take_snapshot(snapshot, keep_heap);
	json_wanted = true;
	begin_report(true);
	put_text("format", SNAPSHOT_FORMAT);
	put_number("version", SNAPSHOT_VERSION);
	put_text("time", timestamp_text(clock_us(CLOCK_REALTIME)).text);
	put_text("boot_id", snapshot->boot_id);
	put_number("load_id", snapshot->load_id);
	put_number("uptime_ms", snapshot->uptime_ms);
	put_number("uid", snapshot->uid);
	put_number("heaps", snapshot->list.count);
	put_number("collected", snapshot->collected);
	put_number("own_leaks", snapshot->own_leaks);
	put_number("hidden", snapshot->list.hidden);
	begin_rows("taken", NULL);
	for_each_heap(heap, &snapshot->taken)
		put_taken(heap);
	end_rows();
	end_object();
	for (size_t i = 0; i < snapshot->list.count && !ferror(stdout); i++) {
		begin_report(true);
		put_columns(&columns, snapshot->list.heaps[i], false);
		end_object();
	}
	note_hidden(snapshot->list.hidden);
	return EXIT_SUCCESS;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "record the heaps as NDJSON, for leaks to compare",
	.examples = " dmemctl snapshot >before.ndjson\n",
	.takes = JSON,
	.run = run_snapshot,
};

static json_t *member(json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	if (!value)
		fail_at(&input, "\"%s\" is missing", key);
	return value;
}

static u64 get_number(json_t *object, const char *key, u64 most)
{
	json_t *value = member(object, key);

	if (!json_is_integer(value) || (u64)json_integer_value(value) > most)
		fail_at(&input, "\"%s\" must be a whole number from 0 to %llu", key, most);
	return json_integer_value(value);
}

static const char *get_string(json_t *object, const char *key)
{
	const char *text = json_string_value(member(object, key));

	if (!text)
		fail_at(&input, "\"%s\" must be a string", key);
	return text;
}

/* Members that the first snapshots lacked may be missing, and others are null for no text. */
static bool has(json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return value && !json_is_null(value);
}

/* Undoes set_text(). Returns @out, which has @size bytes. */
static const char *get_text(json_t *object, const char *key, char *out, size_t size)
{
	struct phrase hex_key = phrase("%s_hex", key);
	const char *text;
	size_t length;

	if (!json_object_get(object, hex_key.text)) {
		text = has(object, key) ? get_string(object, key) : "";
		if (!memccpy(out, text, '\0', size))
			fail_at(&input, "\"%s\" is longer than %zu bytes", key, size - 1);
		return out;
	}
	text = get_string(object, hex_key.text);
	length = strspn(text, "0123456789abcdefABCDEF");
	if (text[length] || length % 2 || length / 2 >= size)
		fail_at(&input, "\"%s\" must be at most %zu pairs of hex digits", hex_key.text,
			size - 1);
	for (size_t i = 0; i < length; i += 2)
		out[i / 2] = (char)strtoul((char[]){ text[i], text[i + 1], '\0' }, NULL, 16);
	out[length / 2] = '\0';
	return out;
}

static u32 get_word(json_t *object, const char *key, const char *const *words)
{
	const char *text = get_string(object, key);
	int value = find_word(words, text);

	if (value < 0)
		fail_at(&input, "%s is no %s", quote(text).text, key);
	return value;
}

/* Reads what present and taken heaps have in common. The text lasts until the next call. */
static struct heap read_heap(json_t *object)
{
	static char source[DHEAP_SOURCE_MAX], name[DHEAP_NAME_MAX + 1], path[WHOLE_PATH_MAX];
	struct heap heap = EMPTY_HEAP;

	heap.stat.id = get_number(object, "id", LLONG_MAX);
	heap.source = get_text(object, "source", source, sizeof(source));
	heap.name = get_text(object, "name", name, sizeof(name));
	heap.path = get_text(object, "path", path, sizeof(path));
	heap.stat.uid = get_number(object, "uid", UINT32_MAX);
	heap.pid = (int)get_number(object, "creator", INT_MAX);
	heap.stat.capacity = get_number(object, "capacity", LLONG_MAX);
	heap.stat.used = get_number(object, "used", LLONG_MAX);
	if (has(object, "store"))
		heap.store = get_word(object, "store", stores);
	return heap;
}

static struct heap read_present(json_t *object)
{
	struct heap heap = read_heap(object);
	json_t *flag;
	size_t i;

	if (json_integer_value(member(object, "linger_ms")) == -1)
		heap.stat.linger_ms = DHEAP_LINGER_FOREVER;
	else
		heap.stat.linger_ms = get_number(object, "linger_ms", LLONG_MAX);
	heap.state = get_word(object, "state", states);
	if (has(object, "kept"))
		heap.kept = get_word(object, "kept", kept_reasons);
	json_array_foreach(json_object_get(object, "flags"), i, flag)
		heap.stat.flags |= flag_named(json_string_value(flag) ?: "");
	return heap;
}

/* Returns how many heaps follow. */
static u64 read_header(struct snapshot *snapshot)
{
	json_t *header = read_object(&input), *taken, *object;
	const char *format = json_string_value(json_object_get(header, "format"));
	u64 version, heaps, i;

	if (!header)
		fail_at(&input, "the file is empty, not a snapshot");
	if (!format || strcmp(format, SNAPSHOT_FORMAT) != 0)
		fail_at(&input, "not the first line of a snapshot; 'dmemctl snapshot' makes one");
	version = get_number(header, "version", INT_MAX);
	if (version != SNAPSHOT_VERSION)
		fail_at(&input, "the snapshot has version %llu, and this dmemctl reads version %d",
			version, SNAPSHOT_VERSION);
	member(header, "boot_id");
	get_text(header, "boot_id", snapshot->boot_id, sizeof(snapshot->boot_id));
	snapshot->load_id = get_number(header, "load_id", LLONG_MAX);
	snapshot->uptime_ms = get_number(header, "uptime_ms", LLONG_MAX);
	snapshot->uid = get_number(header, "uid", UINT32_MAX);
	snapshot->collected = get_number(header, "collected", LLONG_MAX);
	snapshot->own_leaks = get_number(header, "own_leaks", LLONG_MAX);
	heaps = get_number(header, "heaps", UINT32_MAX);
	if (has(header, "hidden"))
		snapshot->list.hidden = get_number(header, "hidden", UINT32_MAX);

	taken = member(header, "taken");
	if (!json_is_array(taken) || json_array_size(taken) > DMEMORY_HISTORY_MAX)
		fail_at(&input, "\"taken\" must be an array of at most %d", DMEMORY_HISTORY_MAX);
	json_array_foreach(taken, i, object) {
		struct heap heap = read_heap(object);

		heap.sequence = get_number(object, "sequence", LLONG_MAX);
		heap.reason = get_word(object, "reason", collect_reasons);
		keep_heap(&heap, &snapshot->taken);
	}
	json_decref(header);
	return heaps;
}

/* Reads only the members that a comparison needs, or fails with the line at fault. */
static void read_snapshot(const char *path, struct snapshot *snapshot, heap_visitor_t *keep)
{
	u64 heaps, count = 0, last_id = 0;
	struct heap heap;
	json_t *object;

	input = (struct lines){ .path = path, .longest = LINE_MAX_BYTES, .hint = "" };
	open_lines(&input);
	heaps = read_header(snapshot);
	while ((object = read_object(&input))) {
		if (json_object_get(object, "format"))
			fail_at(&input, "a second snapshot starts here; keep one to a file");
		if (count == heaps)
			fail_at(&input, "more than the %s that the first line announces",
				count_text(heaps, "heap").text);
		heap = read_present(object);
		if (count++ && heap.stat.id <= last_id)
			fail_at(&input, "heap %llu is repeated or out of order", heap.stat.id);
		last_id = heap.stat.id;
		keep(&heap, &snapshot->list);
		json_decref(object);
	}
	if (count < heaps)
		fail_at(&input, "the file ends after %llu of %s", count,
			count_text(heaps, "heap").text);
}

static struct {
	struct snapshot before, after; /* the list of @after lacks the unchanged heaps */
	u64 unlisted; /* leaks that LHGC took, and has forgotten the details of */
	struct dict taken; /* the ids of those that it remembers */
} run;

static bool same_boot(void)
{
	return !strcmp(run.before.boot_id, run.after.boot_id);
}

static bool reloaded(void)
{
	return !same_boot() || run.before.load_id != run.after.load_id;
}

/* @state is the heap's, or the reason why LHGC took it. */
static void report(const char *change, const struct heap *heap, const char *state, bool leak)
{
	found.leaks += leak;
	next_row();
	use_color(leak ? COLOR_RED : "");
	put_text("CHANGE", change);
	put_number("ID", heap->stat.id);
	put_text("SOURCE", heap->source);
	put_text("store", word(stores, heap->store));
	put_name(heap);
	put_owner(heap->stat.uid);
	put_number("CREATOR", heap->pid);
	put_size("CAPACITY", heap->stat.capacity);
	put_size("used", heap->stat.used);
	put_text("STATE", state);
	put_flag("LEAK", leak);
}

/* A dead heap counts as gone. After a new load of the module, no id means the same heap. */
static struct heap *find_in(const struct snapshot *snapshot, u64 id)
{
	struct heap *heap = reloaded() ? NULL : find_heap(&snapshot->list, id);

	return heap && heap->state != DMEMORY_STATE_DEAD ? heap : NULL;
}

/* Most heaps have nothing to report, and a second record of each would double the memory. */
static void keep_if_changed(const struct heap *heap, void *list)
{
	struct heap *old = find_in(&run.before, heap->stat.id);

	if (old && heap->state != DMEMORY_STATE_DEAD && is_orphan(heap) == is_orphan(old) &&
	    is_left_behind(heap) == is_left_behind(old) && why_kept(heap) == why_kept(old))
		old->unchanged = true;
	else
		keep_heap(heap, list);
}

static bool will_expire(const struct heap *heap)
{
	return (heap->state == DMEMORY_STATE_LINGERING || heap->state == STATE_SET_ASIDE) &&
	       heap->store != STORE_FILE && heap->stat.linger_ms &&
	       heap->stat.linger_ms != DHEAP_LINGER_FOREVER;
}

static void report_present(void)
{
	for_each_heap(heap, &run.after.list) {
		const struct heap *old = find_in(&run.before, heap->stat.id);
		bool own = heap->stat.uid == run.after.uid;

		if (heap->state == DMEMORY_STATE_DEAD)
			continue;
		if (!old) {
			report("new", heap, word(states, heap->state), own && !will_expire(heap));
		} else if (is_orphan(heap) && !is_orphan(old)) {
			report("orphaned", heap, word(states, heap->state), own);
		} else if (is_left_behind(heap) && !is_left_behind(old)) {
			report("left", heap, word(states, heap->state), false);
			found.left += own;
		} else if (why_kept(heap) == KEPT_INHERITED && why_kept(old) != KEPT_INHERITED) {
			report("inherited", heap, word(states, heap->state), false);
			found.suspects += own;
		}
	}
}

/* A heap that was an orphan already had leaked earlier: it is not this run's fault. */
static void report_taken(void)
{
	for_each_heap(heap, &run.after.taken) {
		const struct heap *old = find_in(&run.before, heap->stat.id);

		if (!reloaded())
			dict_add(&run.taken, number_text(heap->stat.id).text);
		if (!reloaded() && heap->sequence <= run.before.collected)
			continue;
		report("taken", heap, word(collect_reasons, heap->reason), !old || !is_orphan(old));
		run.unlisted -= run.unlisted > 0;
	}
}

static void report_gone(void)
{
	for_each_heap(heap, &run.before.list) {
		if (heap->state == DMEMORY_STATE_DEAD || heap->unchanged ||
		    find_in(&run.after, heap->stat.id) ||
		    dict_get(&run.taken, number_text(heap->stat.id).text))
			continue;
		report("gone", heap, word(states, heap->state), false);
		if (is_orphan(heap) && heap->stat.uid == run.after.uid && !reloaded())
			run.unlisted -= run.unlisted > 0;
	}
}

static void check_order(const struct snapshot *before, const struct snapshot *after)
{
	if (before->uid != after->uid)
		fail("cannot compare what two users saw: BEFORE is %s's view, and AFTER is %s's",
		     escape(user_name(before->uid)).text, escape(user_name(after->uid)).text);
	if ((same_boot() && before->uptime_ms > after->uptime_ms) ||
	    (!reloaded() && before->own_leaks > after->own_leaks))
		fail("BEFORE was taken after AFTER: give the earlier snapshot first");
	if (reloaded())
		complain(
			"the module was loaded again in between, so leaks before that are unknown");
}

void report_changes(const char *before_path, const char *after_path)
{
	read_snapshot(before_path, &run.before, keep_heap);
	if (after_path)
		read_snapshot(after_path, &run.after, keep_if_changed);
	else
		take_snapshot(&run.after, keep_if_changed);
	check_order(&run.before, &run.after);
	run.unlisted = run.after.own_leaks - (reloaded() ? 0 : run.before.own_leaks);
	begin_report(false);
	begin_rows("changes", NULL);
	report_present();
	report_taken();
	report_gone();
	end_rows();
	found.leaks += run.unlisted;
	found.hidden = run.after.list.hidden;
	put_number("unlisted", run.unlisted);
	put_flag("reloaded", reloaded());
	if (run.unlisted && !json_wanted)
		printf("LHGC took %s more, too long ago for details.\n",
		       count_text(run.unlisted, "heap").text);
}
