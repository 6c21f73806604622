// SPDX-License-Identifier: MIT
/* Subscribers that start first, and publishers that start again. */
#include <pthread.h>
#include <sys/time.h>

#include "rig_events.h"

#define RING (9 * MIB)

static int first_free_descriptor(void)
{
	int fd = dup(STDOUT_FILENO);

	close(fd);
	return fd;
}

TEST(a_wait_ends_when_the_name_comes)
{
	static const u64 limits[] = { DHEAP_WAIT_FOREVER, 1ULL << 32, 600000 };
	D_HEAP_POINTER heap;

	for (size_t i = 0; i < COUNT(limits); i++) {
		pid_t waiter;

		IN_BACKGROUND(waiter) {
			reach_step((int)i + 1);
			assert_ok(DWaitHeap("cam", DHEAP_READ_ONLY, limits[i], &heap));
			assert_pattern(heap, i + 1);
			assert_true(stat_of(heap).flags & DHEAP_STAT_READ_ONLY);
		}
		await_step((int)i + 1);
		WAIT_UNTIL(state_of_process(waiter) == 'S');
		heap = create(PAGE);
		write_pattern(heap, i + 1);
		assert_ok(DShareHeap(heap, "cam", 0600, 0, 0));
		rig_reap(waiter);
		assert_ok(DCloseHeap(heap));
	}
}

TEST(a_wait_gives_the_errors_of_an_open_at_once)
{
	D_HEAP_POINTER heap = publish("a", "cam", 0644, 0);

	become(ALICE);
	assert_status(DWaitHeap("cam", 0, DHEAP_WAIT_FOREVER, &heap), PERMISSION_DENIED);
	assert_null(heap);
	assert_status(DWaitHeap("", 0, DHEAP_WAIT_FOREVER, &heap), NULL_DATA);
	assert_status(DWaitHeap("none", 0, DHEAP_WAIT_FOREVER, NULL), NULL_DATA);
	assert_status(DWaitHeap("none", PREFIX, DHEAP_WAIT_FOREVER, &heap), NOT_SUPPORTED);
	assert_status(DWaitHeap("none", 0, 0, &heap), TIMEOUT);
	assert_ok(DWaitHeap("cam", DHEAP_READ_ONLY, 0, &heap));
}

static volatile sig_atomic_t alarms;

static void count_alarm(int signal_number)
{
	alarms++;
}

/* A wait that began afresh at each signal would never end. */
TEST(signals_neither_end_a_wait_nor_lengthen_it)
{
	struct itimerval often = { .it_interval.tv_usec = 20000, .it_value.tv_usec = 20000 };
	D_HEAP_POINTER heap = create(0);
	int free_before = first_free_descriptor();
	double start = seconds_now();

	assert_int_equal(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_alarm }, NULL),
			 0);
	assert_int_equal(setitimer(ITIMER_REAL, &often, NULL), 0);
	assert_status(DWaitHeap("cam", 0, 200, &heap), TIMEOUT);
	assert_true(seconds_now() - start >= 0.2);
	assert_true(alarms > 0);
	assert_null(heap);
	assert_int_equal(first_free_descriptor(), free_before);
}

TEST(a_publisher_takes_up_a_ring_that_has_no_room_for_a_second)
{
	int watch = watch_on("ring", 0);
	D_HEAP_POINTER heap, second;
	pid_t publisher;
	u8 *ring;

	IN_HOLDER(publisher) {
		heap = create(RING);
		map_heap(heap, 0)[RING - 1] = 1;
		assert_ok(DShareHeap(heap, "ring", 0600, 0, 0));
	}
	heap = open_heap("ring", DHEAP_READ_ONLY);
	ring = map_heap(heap, DHEAP_READ_ONLY);
	assert_status(DOpenHeap("ring", DHEAP_ADOPT, &second), BUSY);
	assert_events(watch, "NAMED test ring");

	for (int run = 2; run < 4; run++) {
		kill_and_reap(publisher);
		assert_events(watch, "HOLDER_GONE test ring, SHARER_GONE test ring");
		IN_HOLDER(publisher) {
			assert_status(DCreateHeapEx("test", RING, 0, &second), NO_FREE_HEAPS);
			second = open_heap("ring", DHEAP_ADOPT);
			map_heap(second, 0)[RING - 1]++;
			assert_ok(DSignalHeap(second));
		}
		assert_events(watch, "SHARER_BACK test ring, SIGNALED test ring");
		assert_int_equal(ring[RING - 1], run);
		assert_true(stat_of(heap).flags & DHEAP_STAT_SHARER_ALIVE);
		assert_status(DOpenHeap("ring", DHEAP_ADOPT, &second), BUSY);
		assert_status(DShareHeap(create(0), "ring", 0600, 0, 0), ALREADY_EXISTS);
	}
}

TEST(only_the_owner_adopts_and_only_with_a_writable_hold)
{
	D_HEAP_POINTER heap;
	int watch;

	IN_CHILD() {
		become(ALICE);
		publish("a", "cam", 0666, DHEAP_LINGER_FOREVER);
	}
	watch = watch_on("cam", 0);
	IN_CHILD() {
		become(BOB);
		assert_status(DOpenHeap("cam", DHEAP_ADOPT, &heap), PERMISSION_DENIED);
	}
	become(ALICE);
	assert_status(DOpenHeap("cam", DHEAP_ADOPT | DHEAP_READ_ONLY, &heap), PERMISSION_DENIED);
	assert_status(DOpenHeap("none", DHEAP_ADOPT, &heap), NOT_FOUND);
	assert_events(watch, "NAMED a cam");
	assert_ok(DWaitHeap("cam", DHEAP_ADOPT, 0, &heap));
	assert_ok(DCloseHeap(heap));
	assert_events(watch, "SHARER_BACK a cam, SHARER_GONE a cam");
}

static void *wait_for_ever(void *unused)
{
	D_HEAP_POINTER heap;

	DWaitHeap("cam", 0, DHEAP_WAIT_FOREVER, &heap);
	return NULL;
}

TEST(a_cancelled_wait_leaves_no_descriptor)
{
	pthread_t waiter;
	void *result;
	int watch;

	assert_ok(dmemory_init());
	watch = first_free_descriptor();
	assert_int_equal(pthread_create(&waiter, NULL, wait_for_ever, NULL), 0);
	WAIT_UNTIL(fcntl(watch, F_GETFD) >= 0);
	assert_int_equal(pthread_cancel(waiter), 0);
	assert_int_equal(pthread_join(waiter, &result), 0);
	assert_ptr_equal(result, PTHREAD_CANCELED); /* NOLINT(performance-no-int-to-ptr) */
	assert_errno(fcntl(watch, F_GETFD), EBADF);
}
