// SPDX-License-Identifier: MIT
/* Elastic heaps that are idle, or wait for their hand-over, go to the attic for room. */
#include "rig_attic.h"
#include "rig_memory.h"

#define SIZE (MIB / 2 - 2 * PAGE)
#define ROOM_FOR_TWO "elastic_max_mb=1 "

static bool is_aside(u64 id)
{
	return info_by_id(id).stat.flags & DHEAP_STAT_SET_ASIDE;
}

/* Leaves a heap with the pattern 1 that nobody holds, and returns its id. */
static u64 leave(const char *name, u64 size, u32 flags)
{
	D_HEAP_POINTER heap = create(size);
	u64 id = stat_of(heap).id;

	write_pattern(heap, 1);
	assert_ok(DShareHeap(heap, name, 0666, DHEAP_LINGER_FOREVER, flags));
	assert_ok(DCloseHeap(heap));
	return id;
}

static u64 leave_aside(const char *name, u64 size)
{
	u64 id = leave(name, size, DHEAP_HAND_OVER);

	set_all_aside();
	assert_true(is_aside(id));
	return id;
}

static void send_away(D_HEAP_POINTER heap)
{
	await_idle(heap);
	set_all_aside();
	assert_true(is_aside(stat_of(heap).id));
	assert_int_equal(resident(heap), 0);
}

ELASTIC_TEST_WITH(each_call_brings_an_idle_heap_back, QUICK)
{
	D_HEAP_POINTER heap = create(SIZE);
	u8 *bytes;
	int fd;

	write_pattern(heap, 1);
	send_away(heap);
	assert_true(stats_now().elastic_reserved < PAGE);
	assert_pattern(heap, 1);

	send_away(heap);
	assert_ok(DWriteHeap(heap, SIZE - 1, "x", 1));
	send_away(heap);
	bytes = map_heap(heap, 0);
	assert_bytes(bytes, SIZE - 1, 1);
	assert_int_equal(bytes[SIZE - 1], 'x');
	assert_ok(DUnmapHeap(bytes, SIZE));

	send_away(heap);
	assert_ok(DResizeHeap(heap, SIZE / 2));
	send_away(heap);
	fd = export_heap(heap, 0);
	assert_bytes(map_fd(fd, SIZE / 2, MAP_SHARED), SIZE / 2, 1);
	assert_int_equal(stats_now().brought_back, 5);
	assert_int_equal(stats_now().gc_idle, 0);
	await_copies(0);
}

ELASTIC_TEST_WITH(a_create_gets_room_from_the_heap_that_is_longest_idle, ROOM_FOR_TWO QUICK)
{
	D_HEAP_POINTER young = create(SIZE), old = create(SIZE);

	write_pattern(old, 1);
	await_idle(old);
	write_pattern(young, 2);
	await_idle(young);
	await_scans(2);
	assert_int_equal(stats_now().gc_set_aside, 0);
	assert_ok(DPinHeap(create(SIZE), 1));
	assert_true(is_aside(stat_of(old).id));
	assert_false(is_aside(stat_of(young).id));
	assert_pattern(old, 1);
	assert_true(is_aside(stat_of(young).id));
	await_idle(old);
	await_scans(1);
	assert_pattern(young, 2);
}

ELASTIC_TEST_WITH(a_create_gets_room_from_a_heap_that_waits_for_its_hand_over, ROOM_FOR_TWO QUICK)
{
	u64 kept = leave("kept", SIZE, 0), waiting = leave("result", SIZE, DHEAP_HAND_OVER);
	D_HEAP_POINTER heap;

	await_scans(2);
	heap = create(SIZE);
	assert_true(is_aside(waiting));
	assert_false(is_aside(kept));
	assert_ok(DCloseHeap(heap));
	heap = open_heap("result", 0);
	assert_pattern(heap, 1);
	assert_ok(DCloseHeap(heap));
	WAIT_UNTIL(!info_by_id(waiting).stat.id);
}

ELASTIC_TEST_WITH(a_create_gets_room_from_an_idle_heap_that_has_no_page, ROOM_FOR_TWO QUICK)
{
	D_HEAP_POINTER untouched = create(2 * SIZE), heap;

	await_idle(untouched);
	await_scans(1);
	heap = create(SIZE);
	assert_true(is_aside(stat_of(untouched).id));
	assert_ok(DCloseHeap(heap));
	assert_bytes(map_heap(untouched, 0), 2 * SIZE, 0);
	assert_true(stats_now().elastic_reserved >= 2 * SIZE);
	await_copies(0);
}

ELASTIC_TEST_WITH(a_heap_that_is_pinned_mapped_or_exported_stays, QUICK)
{
	D_HEAP_POINTER heaps[4];

	for (size_t i = 0; i < COUNT(heaps); i++) {
		heaps[i] = create(SIZE);
		write_pattern(heaps[i], 1);
		await_idle(heaps[i]);
	}
	await_scans(1);
	assert_ok(DPinHeap(heaps[0], 1));
	map_heap(heaps[1], 0);
	export_heap(heaps[2], 0);
	assert_ok(dmemory_pin_id(leave("pinned", SIZE, DHEAP_HAND_OVER), 1));
	set_all_aside();
	assert_int_equal(stats_now().attic_count, 1);
	assert_true(is_aside(stat_of(heaps[3]).id));
}

ELASTIC_TEST_WITH(a_heap_that_cannot_come_back_says_why_and_loses_nothing, ROOM_FOR_TWO QUICK)
{
	D_HEAP_POINTER heap = create(SIZE), rival;
	void *address;
	u64 length;
	u8 byte;

	write_pattern(heap, 1);
	send_away(heap);
	rival = create_with(SIZE + 5 * PAGE, DHEAP_PINNED);
	assert_status(DReadHeap(heap, 0, &byte, 1), NO_FREE_HEAPS);
	assert_ok(DCloseHeap(rival));

	flip_bit(copy_path(0), SIZE / 2);
	assert_status(DReadHeap(heap, 0, &byte, 1), IO_ERROR);
	assert_status(DWriteHeap(heap, 0, "x", 1), IO_ERROR);
	assert_status(DResizeHeap(heap, PAGE), IO_ERROR);
	assert_status(DMapHeap(heap, 0, &address, &length), IO_ERROR);
	assert_true(stats_now().elastic_reserved < PAGE);
	flip_bit(copy_path(0), SIZE / 2);
	assert_pattern(heap, 1);
}

ELASTIC_TEST(a_receiver_that_cannot_have_the_pages_does_not_use_up_the_hand_over)
{
	u64 id = leave_aside("result", 4 * MIB);
	D_HEAP_POINTER heap;

	IN_CHILD() {
		enter_cgroup("2M");
		assert_status(DOpenHeap("result", 0, &heap), OUT_OF_MEMORY);
	}
	assert_ok(dmemory_collect(0));
	assert_true(is_aside(id));
	IN_CHILD() {
		enter_cgroup("6M");
		assert_ok(DOpenHeap("result", 0, &heap));
		assert_true(number_in(cgroup_file("memory.current"), "") >= 4 * MIB);
		assert_int_equal(write_file(cgroup_file("memory.max"), "max"), 0);
		assert_pattern(heap, 1);
	}
}

ELASTIC_TEST_WITH(heaps_take_at_most_four_times_elastic_max_mb, "elastic_max_mb=1")
{
	char name[] = "0";
	u64 last;

	for (; name[0] < '5'; name[0]++)
		leave_aside(name, 3 * MIB / 4);
	last = leave(name, 3 * MIB / 4, DHEAP_HAND_OVER);
	set_all_aside();
	assert_false(is_aside(last));
	assert_int_equal(info_by_id(last).attic_failure, DMEMORY_ATTIC_SHARE);
	assert_status(try_create(SIZE, 0), NO_FREE_HEAPS);
	assert_pattern(open_heap(name, 0), 1);
}

ELASTIC_TEST_WITH(a_heap_that_ends_in_the_attic_leaves_no_copy, QUICK)
{
	D_HEAP_POINTER heap = create(SIZE);

	write_pattern(heap, 1);
	send_away(heap);
	leave_aside("result", SIZE);
	await_copies(2);
	assert_ok(DCloseHeap(heap));
	assert_ok(DUnlinkHeap("result"));
	await_copies(0);
	assert_int_equal(stats_now().brought_back, 0);
}

ELASTIC_TEST_WITH(calls_that_race_the_attic_lose_no_write, "scan_ms=1 idle_scans=1")
{
	D_HEAP_POINTER heap = create(16 * PAGE);
	pid_t sender;

	IN_BACKGROUND(sender) {
		for (;; usleep(1000))
			set_all_aside();
	}
	seed_stream(0);
	for (u64 round = 1; round <= scaled(30, 3000) || !stats_now().brought_back; round++) {
		write_pattern(heap, round);
		if (random_below(4))
			usleep(random_below(20000));
		else
			WAIT_UNTIL(stats_now().attic_count);
		assert_pattern(heap, round);
	}
}
