// SPDX-License-Identifier: MIT
/* Watches. */
#include "input/watch.h"

#include "base/fail.h"
#include "input/device.h"

int start_watch(const char *name, u32 flags)
{
	int fd;

	open_device();
	check(DWatchHeaps(name, flags, &fd), "watch the heaps");
	close_device();
	return fd;
}

bool next_event(int fd, dh_heap_event_t *event)
{
	dstatus_t status = DReadEvent(fd, event, sizeof(*event));

	if (status == DEPRESSURE_BUSY)
		return false;
	check(status, "read an event");
	return true;
}
