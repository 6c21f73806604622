// SPDX-License-Identifier: MIT
/* Each kind of event: when it comes, in what order, and what it says. */
#include "rig_events.h"

ON_BOTH_STORES;

TEST(a_name_comes_and_goes)
{
	int watch = watch_on("cam", 0);
	D_HEAP_POINTER old, new = create_from("new");

	assert_events(watch, "");
	old = publish("old", "cam", 0600, 0);
	assert_events(watch, "NAMED old cam");
	assert_status(DShareHeap(new, "cam", 0600, 0, 0), ALREADY_EXISTS);
	assert_events(watch, "");
	assert_ok(DShareHeap(new, "cam", 0600, 0, DHEAP_REPLACE));
	assert_ok(DSignalHeap(old));
	assert_ok(DCloseHeap(old));
	assert_events(watch, "UNNAMED old cam, NAMED new cam");
	assert_ok(DUnlinkHeap("cam"));
	assert_events(watch, "UNNAMED new cam");
	assert_ok(DShareHeap(new, "cam", 0600, 0, 0));
	assert_ok(DCloseHeap(new));
	/* Neither the watch nor its unread events hold a heap. */
	assert_true(stores_are_empty());
	assert_events(watch, "NAMED new cam, SHARER_GONE new cam, UNNAMED new cam");
}

TEST(a_sharers_death_is_heard_before_any_scan)
{
	int watch = watch_on("cam", 0);
	pid_t publisher;

	IN_HOLDER(publisher)
		map_heap(publish("old", "cam", 0600, 0), 0);
	open_heap("cam", DHEAP_READ_ONLY);
	next_event(watch, DHEAP_EVENT_NAMED);
	kill_and_reap(publisher);
	assert_int_equal(next_event(watch, DHEAP_EVENT_HOLDER_GONE).pid, publisher);
	assert_events(watch, "SHARER_GONE old cam");
	assert_int_equal(stats_now().gc_runs, 0);

	publish("new", "cam", 0600, 0);
	assert_events(watch, "UNNAMED old cam, NAMED new cam");
}

TEST(the_sharer_is_gone_with_its_last_copy)
{
	D_HEAP_POINTER heap = publish("a", "cam", 0600, DHEAP_LINGER_FOREVER);
	int watch = watch_on("cam", 0);
	pid_t helper;

	IN_HOLDER(helper)
		stat_of(heap);
	assert_ok(DCloseHeap(heap));
	assert_events(watch, "NAMED a cam");
	kill_and_reap(helper);
	assert_events(watch, "HOLDER_GONE a cam, SHARER_GONE a cam");
}

static void exit_with_two_holds_and_a_mapping(D_HEAP_POINTER heap)
{
	map_heap(open_heap("cam", 0), 0);
}

static void exit_with_only_a_mapping(D_HEAP_POINTER heap)
{
	map_heap(heap, 0);
	assert_ok(DCloseHeap(heap));
}

static void run_another_program(D_HEAP_POINTER heap)
{
	execlp("true", "true", NULL);
	fail();
}

static void close_the_device(D_HEAP_POINTER heap)
{
	assert_int_equal(close(library_fd()), 0);
}

TEST(a_holder_is_gone_once_however_it_ends)
{
	static void (*const ways[])(D_HEAP_POINTER) = {
		exit_with_two_holds_and_a_mapping,
		exit_with_only_a_mapping,
		run_another_program,
		close_the_device,
	};
	int watch = watch_on("cam", 0);

	assert_ok(DShareHeap(create_with(0, DHEAP_NO_INHERIT), "cam", 0600, 0, 0));
	next_event(watch, DHEAP_EVENT_NAMED);
	for (size_t way = 0; way < COUNT(ways); way++) {
		pid_t holder;

		IN_BACKGROUND(holder)
			ways[way](open_heap("cam", 0));
		rig_reap(holder);
		assert_int_equal(next_event(watch, DHEAP_EVENT_HOLDER_GONE).pid, holder);
		assert_events(watch, "");
	}
	IN_CHILD() {
		D_HEAP_POINTER heap = open_heap("cam", 0);

		assert_ok(DUnmapHeap(map_heap(heap, 0), CAPACITY));
		assert_ok(DCloseHeap(heap));
	}
	assert_events(watch, "");
}

TEST(unread_signals_of_one_heap_merge)
{
	D_HEAP_POINTER a = publish("a", "cam/a", 0600, 0), b = publish("b", "cam/b", 0600, 0);
	int eager, lazy;

	assert_ok(DSignalHeap(a));
	eager = watch_on("cam/a", 0);
	lazy = watch_on("cam/", PREFIX);
	assert_events(eager, "NAMED a cam/a");
	for (int i = 0; i < 3; i++) {
		assert_ok(DSignalHeap(b));
		assert_ok(DSignalHeap(a));
		assert_ok(DSignalHeap(a));
		assert_events(eager, "SIGNALED a cam/a x2");
	}
	assert_events(lazy,
		      "NAMED a cam/a, NAMED b cam/b, SIGNALED b cam/b x3, SIGNALED a cam/a x6");
	assert_ok(DSignalHeap(a));
	assert_events(lazy, "SIGNALED a cam/a");
}

TEST(a_signal_needs_a_writable_hold)
{
	D_HEAP_POINTER heap = publish("a", "cam", 0600, 0), closed = open_heap("cam", 0);
	D_HEAP_POINTER reader = open_heap("cam", DHEAP_READ_ONLY);
	int watch;

	assert_ok(DCloseHeap(closed));
	assert_ok(DSignalHeap(heap));
	assert_status(DSignalHeap(reader), PERMISSION_DENIED);
	watch = watch_on("cam", 0);
	assert_status(DSignalHeap(reader), PERMISSION_DENIED);
	assert_status(DSignalHeap(closed), HEAP_UNDEFINED);
	assert_status(DSignalHeap(NULL), NULL_DATA);
	assert_events(watch, "NAMED a cam");
}

ELASTIC_TEST(a_resize_says_the_new_capacity)
{
	int watch = watch_on("cam", 0);
	D_HEAP_POINTER heap = publish("a", "cam", 0600, 0);

	assert_ok(DResizeHeap(heap, MIB + 1));
	assert_ok(DResizeHeap(heap, 100));
	assert_ok(DResizeHeap(heap, 100));
	export_heap(heap, 0);
	assert_status(DResizeHeap(heap, 1), BUSY);
	assert_int_equal(next_event(watch, DHEAP_EVENT_NAMED).capacity, PAGE);
	assert_int_equal(next_event(watch, DHEAP_EVENT_RESIZED).capacity, MIB + 1);
	assert_int_equal(next_event(watch, DHEAP_EVENT_RESIZED).capacity, 100);
	assert_events(watch, "");
}

TEST(a_names_watcher_hears_of_its_heaps_collection)
{
	int watch = watch_on("cam", 0);

	IN_CHILD()
		publish("a", "cam", 0600, 0);
	assert_ok(dmemory_collect(0));
	assert_events(watch, "NAMED a cam, HOLDER_GONE a cam, SHARER_GONE a cam, "
			     "UNNAMED a cam, COLLECTED a cam");

	set_parameter("scan_ms", "2");
	assert_ok(DCloseHeap(publish("b", "cam", 0600, 5)));
	WAIT_UNTIL(!dmemory_heap_count());
	next_event(watch, DHEAP_EVENT_NAMED);
	next_event(watch, DHEAP_EVENT_SHARER_GONE);
	next_event(watch, DHEAP_EVENT_UNNAMED);
	assert_int_equal(next_event(watch, DHEAP_EVENT_COLLECTED).reason, DMEMORY_REASON_EXPIRED);
}

TEST_WITH(the_empty_prefix_hears_of_heaps_without_names, QUICK)
{
	int plain = watch_on("", PREFIX), all = watch_on("", EVERYTHING);
	D_HEAP_POINTER heap = create_from("a");

	assert_ok(DSignalHeap(heap));
	assert_ok(DCloseHeap(heap));
	IN_CHILD()
		create_from("b");
	WAIT_UNTIL(!dmemory_heap_count());
	assert_events(plain, "SIGNALED a, HOLDER_GONE b, COLLECTED b");
	assert_events(all, "CREATED a, SIGNALED a, CLOSED a, "
			   "CREATED b, HOLDER_GONE b, ORPHANED b, COLLECTED b");

	heap = create_from("c");
	await_idle(heap);
	assert_ok(dmemory_collect(DMEMORY_COLLECT_IDLE));
	assert_int_equal(next_event(plain, DHEAP_EVENT_COLLECTED).reason, DMEMORY_REASON_IDLE);
	assert_status(DSignalHeap(heap), HEAP_DESTROYED_BY_LHGC);
	assert_events(plain, "");
}

TEST(an_event_describes_its_heap)
{
	char name[DHEAP_NAME_MAX + 1] = "";
	dh_heap_event_t event;
	dh_heap_stat_t stat;
	int watch;

	memset(name, 0xff, DHEAP_NAME_MAX);
	become(ALICE);
	create(0);
	watch = watch_on(name, 0);
	stat = stat_of(publish("a\n\"", name, 0600, 0));
	event = next_event(watch, DHEAP_EVENT_NAMED);
	assert_memory_equal(event.name, name, sizeof(name));
	assert_string_equal(event.source, "a\n\"");
	assert_int_equal(event.id, stat.id);
	assert_int_equal(event.flags, store_flag ? DHEAP_STAT_ELASTIC : 0);
	assert_int_equal(event.capacity, PAGE);
	assert_int_equal(event.uid, ALICE);
	assert_int_equal(event.slot, stat.slot);
	assert_int_equal(event.slots, stat.slots);
	assert_int_equal(event.count, 1);
	assert_int_equal(event.pid | event.reason | event.from_slot, 0);
}

BLOCK_TEST(a_move_says_from_where_to_where)
{
	D_HEAP_POINTER gap = create(0), heap = publish("a", "cam", 0600, 0);
	int plain = watch_on("cam", 0), all = watch_on("cam", DHEAP_WATCH_LIFECYCLE);
	dh_heap_event_t event;

	assert_ok(DCloseHeap(gap));
	assert_ok(dmemory_collect(DMEMORY_COLLECT_COMPACT));
	next_event(all, DHEAP_EVENT_NAMED);
	event = next_event(all, DHEAP_EVENT_MOVED);
	assert_int_equal(event.from_slot, 1);
	assert_int_equal(event.slot, 0);
	assert_int_equal(stat_of(heap).slot, 0);
	assert_events(plain, "NAMED a cam");
}
