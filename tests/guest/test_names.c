// SPDX-License-Identifier: MIT
/* Names, modes and linger times. */
#include <grp.h>

#include "rig.h"

ON_BOTH_STORES;

#define PUBLISHED (DHEAP_STAT_NAMED | DHEAP_STAT_SHARER_ALIVE)

static dstatus_t try_open(const char *name, u32 flags)
{
	D_HEAP_POINTER heap;
	dstatus_t status = DOpenHeap(name, flags, &heap);

	if (DSTATUS_IS_OK(status))
		assert_ok(DCloseHeap(heap));
	return status;
}

static u32 publishing(D_HEAP_POINTER heap)
{
	return stat_of(heap).flags & PUBLISHED;
}

TEST(a_name_is_any_bytes_up_to_255)
{
	char name[DHEAP_NAME_MAX + 2] = "";
	D_HEAP_POINTER heap = create(0);

	for (int i = 0; i <= DHEAP_NAME_MAX; i++)
		name[i] = (char)(i % 255 + 1);
	assert_status(DShareHeap(heap, name, 0600, 0, 0), TOO_LONG_DATA);
	assert_status(try_open(name, 0), TOO_LONG_DATA);
	assert_status(DUnlinkHeap(name), TOO_LONG_DATA);
	name[DHEAP_NAME_MAX] = '\0';
	assert_ok(DShareHeap(heap, name, 0600, 0, 0));
	assert_int_equal(stat_of(open_heap(name, 0)).id, stat_of(heap).id);
	assert_status(DShareHeap(heap, "second", 0600, 0, DHEAP_REPLACE), ALREADY_EXISTS);
	name[DHEAP_NAME_MAX - 1] = '\0';
	assert_status(try_open(name, 0), NOT_FOUND);
	assert_status(DUnlinkHeap(name), NOT_FOUND);
}

TEST(a_reader_that_exits_leaves_the_heap_and_its_name)
{
	pid_t publisher;

	IN_HOLDER(publisher)
		write_pattern(create_shared("name", 0600, 0), 1);
	for (int reader = 0; reader < 2; reader++) {
		IN_CHILD()
			assert_pattern(open_heap("name", DHEAP_READ_ONLY), 1);
		assert_ok(dmemory_collect(DMEMORY_COLLECT_IDLE));
	}
	kill_and_reap(publisher);
	assert_status(try_open("name", 0), NOT_FOUND);
}

TEST(a_killed_process_group_gives_everything_back_in_one_scan)
{
	pid_t leader, member;

	IN_HOLDER(leader) {
		assert_int_equal(setpgid(0, 0), 0);
		map_heap(create_shared("name", 0600, 0), 0);
		for (int i = 0; i < 3; i++) {
			IN_HOLDER(member) {
				export_heap(open_heap("name", 0), 0);
				map_heap(create(MIB), 0);
			}
		}
	}
	assert_int_equal(kill(-leader, SIGKILL), 0);
	WAIT_UNTIL(!strstr(dump_text(), "state=live"));
	assert_int_equal(dmemory_heap_count(), IN_BLOCK(4));
	set_parameter("scan_ms", "200");
	WAIT_UNTIL(stores_are_empty());
	assert_in_range(stats_now().gc_runs, 0, 1);
}

TEST(a_crashed_publisher_takes_its_name_again_and_subscribers_can_tell)
{
	D_HEAP_POINTER subscriber, rival;
	pid_t publisher;

	IN_HOLDER(publisher)
		write_pattern(create_shared("feed", 0666, 0), 1);
	subscriber = open_heap("feed", 0);
	rival = create(0);
	assert_int_equal(publishing(subscriber), PUBLISHED);
	assert_int_equal(stat_of(subscriber).holders, 2);
	assert_status(DShareHeap(rival, "feed", 0600, 0, 0), ALREADY_EXISTS);

	kill_and_reap(publisher);
	assert_int_equal(publishing(subscriber), DHEAP_STAT_NAMED);
	assert_int_equal(stat_of(subscriber).holders, 1);
	IN_CHILD() {
		become(BOB);
		assert_status(DShareHeap(create(0), "feed", 0600, 0, 0), ALREADY_EXISTS);
	}
	IN_HOLDER(publisher)
		write_pattern(create_shared("feed", 0666, 0), 2);
	assert_int_equal(publishing(subscriber), 0);
	assert_pattern(subscriber, 1);
	assert_pattern(open_heap("feed", 0), 2);
}

TEST(forked_copies_keep_the_sharer_alive)
{
	D_HEAP_POINTER heap = create(0), subscriber;
	pid_t before, after;

	IN_HOLDER(before) {
	}
	assert_ok(DShareHeap(heap, "feed", 0600, 0, 0));
	subscriber = open_heap("feed", 0);
	IN_HOLDER(after) {
	}
	assert_ok(DCloseHeap(heap));
	kill_and_reap(after);
	assert_int_equal(publishing(subscriber), PUBLISHED);
	assert_status(DShareHeap(create(0), "feed", 0600, 0, 0), ALREADY_EXISTS);
	kill_and_reap(before);
	assert_int_equal(publishing(subscriber), DHEAP_STAT_NAMED);
}

TEST(old_holders_keep_the_old_heap_after_unlink_or_replace)
{
	D_HEAP_POINTER first = create_shared("name", 0600, DHEAP_LINGER_FOREVER), second, third;

	write_pattern(first, 1);
	assert_ok(DUnlinkHeap("name"));
	assert_status(try_open("name", 0), NOT_FOUND);
	second = create_shared("name", 0600, DHEAP_LINGER_FOREVER);
	assert_false(stat_of(first).flags & DHEAP_STAT_NAMED);
	assert_int_not_equal(stat_of(first).id, stat_of(second).id);
	assert_pattern(first, 1);

	third = create(0);
	assert_ok(DShareHeap(third, "name", 0600, 0, DHEAP_REPLACE));
	assert_int_equal(stat_of(open_heap("name", 0)).id, stat_of(third).id);
	assert_ok(DCloseHeap(first));
	assert_ok(DCloseHeap(second));
	assert_int_equal(dmemory_heap_count(), 1);
}

TEST(replace_leaves_no_moment_without_the_name)
{
	pid_t reader;

	assert_ok(DCloseHeap(create_shared("name", 0600, DHEAP_LINGER_FOREVER)));
	IN_BACKGROUND(reader)
		for (reach_step(1);;)
			assert_ok(try_open("name", 0));
	await_step(1);
	for (int i = 0; i < 300; i++) {
		D_HEAP_POINTER heap = create(0);

		assert_ok(DShareHeap(heap, "name", 0600, DHEAP_LINGER_FOREVER, DHEAP_REPLACE));
		assert_ok(DCloseHeap(heap));
	}
	kill_and_reap(reader);
}

TEST_WITH(a_lingering_heap_stays_whatever_the_pressure, "size_mb=1 elastic_max_mb=1")
{
	D_HEAP_POINTER heap;

	IN_CHILD()
		write_pattern(create_shared("name", 0600, ~0ULL - 1), 1);
	assert_non_null(strstr(dump_text(), "state=lingering"));
	assert_status(DShareHeap(create(0), "name", 0600, 0, 0), ALREADY_EXISTS);
	create(0);
	assert_status(DCreateHeapEx("test", 0, store_flag, &heap), NO_FREE_HEAPS);
	assert_ok(dmemory_collect(DMEMORY_COLLECT_IDLE | DMEMORY_COLLECT_COMPACT));
	IN_CHILD()
		assert_pattern(open_heap("name", 0), 1);
	assert_ok(DUnlinkHeap("name"));
	create(0);
	assert_int_equal(stats_now().gc_reclaimed, 0);
}

TEST(linger_time_runs_only_without_holders)
{
	D_HEAP_POINTER heap = create_shared("name", 0600, 20);

	usleep(40000);
	assert_ok(try_open("name", 0));
	assert_ok(DCloseHeap(heap));
	usleep(21000);
	assert_status(try_open("name", 0), NOT_FOUND);

	heap = create_shared("long", 0600, 100000);
	assert_ok(DCloseHeap(heap));
	WAIT_UNTIL(info_by_id(heap->generation).linger_left_ms < 100000);
	assert_true(info_by_id(heap->generation).linger_left_ms > 0);
	assert_int_equal(info_of(open_heap("long", 0)).linger_left_ms, 0);
}

BLOCK_TEST(a_create_takes_a_heap_whose_linger_time_is_over)
{
	assert_ok(DCloseHeap(create_shared("name", 0600, 1)));
	usleep(2000);
	create(SPAN(SLOTS));
	assert_int_equal(stats_now().gc_expired, 1);
}

static void hand_over(u64 linger_ms)
{
	IN_CHILD() {
		D_HEAP_POINTER heap = create(0);

		write_pattern(heap, 1);
		assert_ok(DShareHeap(heap, "result", 0600, linger_ms, DHEAP_HAND_OVER));
		assert_true(stat_of(heap).flags & DHEAP_STAT_HAND_OVER);
	}
}

TEST(a_heap_that_is_handed_over_waits_for_its_first_reader_and_goes_with_it)
{
	D_HEAP_POINTER heap;

	hand_over(DHEAP_LINGER_FOREVER);
	assert_ok(dmemory_collect(DMEMORY_COLLECT_IDLE));
	IN_CHILD() {
		become(BOB);
		assert_status(try_open("result", DHEAP_READ_ONLY), PERMISSION_DENIED);
	}
	assert_non_null(strstr(dump_text(), "state=lingering"));

	heap = open_heap("result", DHEAP_READ_ONLY);
	assert_pattern(heap, 1);
	assert_int_equal(stat_of(heap).linger_ms, 0);
	assert_false(stat_of(heap).flags & DHEAP_STAT_HAND_OVER);
	assert_ok(try_open("result", 0));
	assert_ok(DCloseHeap(heap));
	assert_true(stores_are_empty());
	assert_int_equal(stats_now().gc_reclaimed, 0);
}

TEST(a_heap_that_nobody_fetches_expires)
{
	hand_over(1);
	usleep(2000);
	assert_status(try_open("result", 0), NOT_FOUND);
	assert_ok(dmemory_collect(0));
	assert_int_equal(stats_now().gc_expired, 1);
}

TEST(a_reader_that_comes_before_the_sharer_leaves_ends_the_linger_time_too)
{
	D_HEAP_POINTER heap = create(0);

	assert_ok(DShareHeap(heap, "result", 0600, DHEAP_LINGER_FOREVER, DHEAP_HAND_OVER));
	assert_ok(try_open("result", 0));
	assert_ok(DCloseHeap(heap));
	assert_true(stores_are_empty());
}

TEST(sharing_again_without_the_flag_calls_the_hand_over_off)
{
	D_HEAP_POINTER heap = create(0);

	assert_ok(DShareHeap(heap, "result", 0600, DHEAP_LINGER_FOREVER, DHEAP_HAND_OVER));
	assert_ok(DShareHeap(heap, "result", 0600, DHEAP_LINGER_FOREVER, DHEAP_REPLACE));
	assert_ok(DCloseHeap(heap));
	assert_ok(try_open("result", 0));
	assert_ok(try_open("result", 0));
}

static void assert_access(const char *name, dstatus_t to_read, dstatus_t to_write)
{
	assert_int_equal(try_open(name, DHEAP_READ_ONLY), to_read);
	assert_int_equal(try_open(name, 0), to_write);
}

TEST(modes_work_as_for_a_file)
{
	const dstatus_t ok = DEPRESSURE_STATUS_OK, denied = DEPRESSURE_PERMISSION_DENIED;
	gid_t alices_group = ALICE;
	pid_t alice;

	IN_HOLDER(alice) {
		become(ALICE);
		create_shared("0600", 0600, 0);
		create_shared("0640", 0640, 0);
		create_shared("0606", 0606, 0);
		create_shared("0466", 0466, 0);
		assert_access("0600", ok, ok);
		assert_access("0466", ok, denied);
	}
	assert_access("0600", ok, ok);
	IN_CHILD() {
		become(BOB);
		assert_access("0600", denied, denied);
		assert_access("0640", denied, denied);
		assert_access("0606", ok, ok);
	}
	IN_CHILD() {
		assert_int_equal(setgroups(1, &alices_group) | setgid(BOB) | setuid(BOB), 0);
		assert_access("0640", ok, denied);
		assert_access("0606", denied, denied);
	}
}

TEST(root_in_a_user_namespace_is_nobody_special)
{
	create_shared("name", 0600, 0);
	become(BOB);
	assert_int_equal(unshare(CLONE_NEWUSER), 0);
	assert_int_equal(write_file("/proc/self/uid_map", "0 1001 1"), 0);
	assert_int_equal(getuid(), 0);
	assert_status(try_open("name", DHEAP_READ_ONLY), PERMISSION_DENIED);
	assert_status(DUnlinkHeap("name"), PERMISSION_DENIED);
	assert_status(DShareHeap(create(0), "name", 0600, 0, DHEAP_REPLACE), PERMISSION_DENIED);
}

TEST(only_the_owner_shares_and_only_it_or_root_unlinks)
{
	pid_t alice;

	IN_HOLDER(alice) {
		become(ALICE);
		create_shared("name", 0666, 0);
		create_shared("other", 0600, 0);
	}
	IN_CHILD() {
		D_HEAP_POINTER heap;

		become(BOB);
		heap = open_heap("name", 0);
		assert_status(DUnlinkHeap("name"), PERMISSION_DENIED);
		assert_status(DShareHeap(heap, "name", 0666, 0, DHEAP_REPLACE), PERMISSION_DENIED);
	}
	assert_ok(DUnlinkHeap("name"));
	assert_ok(DShareHeap(create(0), "other", 0600, 0, DHEAP_REPLACE));
}
