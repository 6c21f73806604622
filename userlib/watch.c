// SPDX-License-Identifier: MIT
/* The calls that wait for heaps and hear of them. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "device.h"
#include "status.h"

dstatus_t DWatchHeaps(const char *name, u32 flags, int *fd)
{
	struct dmemory_watch_args args = { .name = dmemory__pointer(name), .flags = flags };

	if (fd)
		*fd = -1;
	if (!name || !fd)
		return DEPRESSURE_NULL_DATA;
	return dmemory__call_for_result(DMEMORY_IOC_WATCH, &args, NULL, fd);
}

dstatus_t DReadEvent(int fd, dh_heap_event_t *event, u64 event_size)
{
	struct dmemory_buffer_args args = {
		.buffer = dmemory__pointer(event),
		.size = dmemory__at_most(event_size, sizeof(*event)),
	};

	if (!event)
		return DEPRESSURE_NULL_DATA;
	if (!ioctl(fd, DMEMORY_IOC_READ_EVENT, &args))
		return DEPRESSURE_STATUS_OK;
	if (errno == EBADF || errno == ENOTTY || errno == EINVAL)
		return DEPRESSURE_HEAP_UNDEFINED;
	return dmemory__status_of(errno);
}

static u64 now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (u64)now.tv_sec * 1000000 + (u64)now.tv_nsec / 1000;
}

/* Each open comes after the events that were read, so the name cannot come unnoticed. */
static dstatus_t open_when_named(int fd, const char *name, u32 flags, u64 timeout_ms,
				 D_HEAP_POINTER *heap)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };
	u64 start = now_us();

	for (;;) {
		u64 waited_ms = (now_us() - start) / 1000;
		dh_heap_event_t event;
		dstatus_t status;

		DReadEvent(fd, &event, sizeof(event));
		status = DOpenHeap(name, flags, heap);
		if (status != DEPRESSURE_NOT_FOUND)
			return status;
		if (waited_ms >= timeout_ms)
			return DEPRESSURE_TIMEOUT;
		if (poll(&watch, 1, (int)dmemory__at_most(timeout_ms - waited_ms, INT_MAX)) < 0 &&
		    errno != EINTR)
			return dmemory__status_of(errno);
		if (watch.revents & POLLNVAL)
			return DEPRESSURE_IO_ERROR;
	}
}

static void close_watch(void *fd)
{
	int cancel_state;

	/* A cancellation here would lose the handle that the wait has just got. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	close(*(int *)fd);
	pthread_setcancelstate(cancel_state, NULL);
}

dstatus_t DWaitHeap(const char *name, u32 flags, u64 timeout_ms, D_HEAP_POINTER *heap)
{
	dstatus_t status = DOpenHeap(name, flags, heap);
	int fd;

	if (status != DEPRESSURE_NOT_FOUND)
		return status;
	if (!timeout_ms)
		return DEPRESSURE_TIMEOUT;
	status = DWatchHeaps(name, 0, &fd);
	if (DSTATUS_IS_ERR(status))
		return status;
	pthread_cleanup_push(close_watch, &fd);
	status = open_when_named(fd, name, flags, timeout_ms, heap);
	pthread_cleanup_pop(1);
	return status;
}
