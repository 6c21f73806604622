// SPDX-License-Identifier: MIT
/* Waiting for events through io_uring. */
#include <liburing.h>
#include <poll.h>

#include "rig_events.h"

static void await_completion(struct io_uring *ring)
{
	struct __kernel_timespec patience = { .tv_sec = 60 };
	struct io_uring_cqe *done;

	assert_int_equal(io_uring_wait_cqe_timeout(ring, &done, &patience), 0);
	assert_true(done->res > 0 && (done->res & POLLIN));
	assert_true(done->flags & IORING_CQE_F_MORE);
	io_uring_cqe_seen(ring, done);
}

TEST(one_io_uring_poll_reports_each_event)
{
	int watch = watch_on("cam", 0);
	struct io_uring_cqe *done;
	struct io_uring ring;
	D_HEAP_POINTER heap;

	assert_int_equal(io_uring_queue_init(4, &ring, 0), 0);
	io_uring_prep_poll_multishot(io_uring_get_sqe(&ring), watch, POLLIN);
	assert_int_equal(io_uring_submit(&ring), 1);
	assert_int_equal(io_uring_peek_cqe(&ring, &done), -EAGAIN);
	heap = publish("a", "cam", 0600, 0);
	await_completion(&ring);
	assert_events(watch, "NAMED a cam");
	assert_ok(DSignalHeap(heap));
	await_completion(&ring);
	assert_events(watch, "SIGNALED a cam");

	/* A ring that is merely closed lets go of the watch later, and so of the module. */
	io_uring_prep_cancel64(io_uring_get_sqe(&ring), 0, IORING_ASYNC_CANCEL_ANY);
	assert_int_equal(io_uring_submit_and_wait(&ring, 2), 1);
	io_uring_queue_exit(&ring);
}
