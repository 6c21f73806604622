// SPDX-License-Identifier: MIT
/* A caller that is stuck in a user copy for as long as it likes. */
#include <pthread.h>

#include "rig_stall.h"

static struct {
	D_HEAP_POINTER heap;
	bool writing;
	dstatus_t status;
} stall;

static void *copy(void *page)
{
	stall.status = stall.writing ? DWriteHeap(stall.heap, 0, page, PAGE) :
				       DReadHeap(stall.heap, 0, page, PAGE);
	return NULL;
}

static void stall_in_heap(D_HEAP_POINTER heap, bool writing)
{
	stall.heap = heap;
	stall.writing = writing;
	start_stall(copy);
}

static void finish_copy(void)
{
	end_stall();
	assert_ok(stall.status);
}

static void assert_waiters_can_be_killed(D_HEAP_POINTER heap)
{
	for (int call = 0; call < 3; call++) {
		pid_t waiter;
		int fd;

		if (call == 0 && !stall.writing)
			continue;
		IN_BACKGROUND(waiter) {
			if (call == 0)
				DReadHeap(heap, 0, &fd, 1);
			else if (call == 1)
				DWriteHeap(heap, 0, "x", 1);
			else
				DExportHeap(heap, 0, &fd);
		}
		WAIT_UNTIL(state_of_process(waiter) == 'D');
		kill_and_reap(waiter);
	}
}

static void assert_all_else_goes_on(bool writing)
{
	D_HEAP_POINTER gap = create(0), heap = create(0), other = create(0), lost = create(0);

	assert_ok(DPinHeap(other, 1));
	assert_ok(DPinHeap(gap, 1));
	assert_ok(DWriteHeap(heap, 0, "to be hashed", 12));
	stall_in_heap(heap, writing);
	assert_ok(DCloseHeap(gap));

	write_pattern(other, 1);
	assert_non_null(strstr(read_file(DUMP_PATH), "slot=1 "));
	assert_ok(dmemory_collect(DMEMORY_COLLECT_COMPACT));
	assert_int_equal(stat_of(heap).slot, 1);
	assert_int_equal(stat_of(other).slot, 0);
	assert_pattern(other, 1);
	assert_waiters_can_be_killed(heap);

	set_parameter("scan_ms", "1");
	WAIT_UNTIL(dmemory_heap_count() == 2);
	await_scans(5);
	assert_status(DCloseHeap(lost), HEAP_DESTROYED_BY_LHGC);
	assert_int_equal(info_of(heap).state, DMEMORY_STATE_LIVE);
	finish_copy();
}

TEST_WITH(a_stalled_writer_holds_up_only_its_heap, "idle_scans=2 idle_policy=always")
{
	assert_all_else_goes_on(true);
}

TEST_WITH(a_stalled_reader_holds_up_only_its_heap, "idle_scans=2 idle_policy=always")
{
	assert_all_else_goes_on(false);
}

TEST_WITH(a_heap_closed_under_a_stalled_write_is_wiped_after_it, "size_mb=1")
{
	D_HEAP_POINTER heap = create(0);

	stall_in_heap(heap, true);
	assert_ok(DCloseHeap(heap));
	assert_int_equal(dmemory_heap_count(), 0);
	assert_int_equal(fill_block(NULL), 2);
	assert_null(DCreateHeap("test"));
	finish_copy();
	assert_int_equal(dmemory_used(), 0);
	assert_pattern(create(0), 0);
}

TEST_WITH(polling_with_nowait_ends_although_a_stalled_heap_never_moves, "size_mb=1")
{
	D_HEAP_POINTER gap = create(0), heap = create(0), refused;

	stall_in_heap(heap, true);
	assert_ok(DCloseHeap(gap));
	WAIT_UNTIL(DCreateHeapEx("test", SPAN(2), DHEAP_NOWAIT, &refused) != DEPRESSURE_BUSY);
	assert_status(dmemory_last_status(), NO_FREE_HEAPS);
	finish_copy();
}

TEST_WITH(no_idle_heap_is_evicted_beside_a_stalled_one, "size_mb=1 scan_ms=2 idle_scans=2")
{
	D_HEAP_POINTER before = create(0), heap = create(0), after = create(0), refused;

	stall_in_heap(heap, true);
	await_idle(before);
	await_idle(after);
	assert_status(DCreateHeapEx("test", SPAN(2), 0, &refused), NO_FREE_HEAPS);
	assert_int_equal(stats_now().elastic_count, 0);
	finish_copy();
}

static void *map_stalled_heap(void *thread_id)
{
	*(_Atomic pid_t *)thread_id = gettid();
	return map_heap(stall.heap, DHEAP_READ_ONLY);
}

TEST(a_map_that_waits_for_a_stalled_heap_does_not_hold_up_fork)
{
	_Atomic pid_t mapper = 0;
	pthread_t thread;

	stall_in_heap(create(0), false);
	assert_int_equal(pthread_create(&thread, NULL, map_stalled_heap, &mapper), 0);
	WAIT_UNTIL(mapper && state_of_process(mapper) == 'D');
	IN_CHILD()
		create(0);
	finish_copy();
	assert_int_equal(pthread_join(thread, NULL), 0);
}

TEST(a_stalled_caller_can_be_killed_and_mappings_go_on)
{
	D_HEAP_POINTER heap = create(0);
	int fd = export_heap(heap, 0);
	u8 *mapping;
	pid_t stalled;

	write_pattern(heap, 1);
	IN_HOLDER(stalled)
		stall_in_heap(heap, true);
	mapping = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);
	assert_int_equal(madvise(mapping, PAGE, MADV_DONTNEED), 0);
	assert_int_equal(mapping[0], 0x15);
	assert_int_equal(munmap(mapping, PAGE) | close(fd), 0);
	kill_and_reap(stalled);
	assert_pattern(heap, 1);
}
