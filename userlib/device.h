/* SPDX-License-Identifier: MIT */
#ifndef DMEMORY_DEVICE_H
#define DMEMORY_DEVICE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include "dmemory.h"

/*
 * Keep fork() out while a hold and its handle come or go, so that a child never
 * has one without the other. The second takes what the first returned. They do
 * not nest.
 */
bool dmemory__block_fork(void);
void dmemory__allow_fork(bool blocked);

/*
 * Issues an ioctl, and opens the device first if it must. @holder, unless NULL,
 * is the field of @args that takes the holder's id. @result gets what the ioctl
 * returned.
 */
dstatus_t dmemory__call_for_result(unsigned long command, void *args, __u64 *holder, int *result);

static inline dstatus_t dmemory__call(unsigned long command, void *args, __u64 *holder)
{
	int result;

	return dmemory__call_for_result(command, args, holder, &result);
}

/* Whether the process has ever had a hold with DHEAP_NO_INHERIT. */
extern atomic_bool dmemory__no_inherit_used __attribute__((visibility("hidden")));

extern atomic_int dmemory__device __attribute__((visibility("hidden")));
dstatus_t dmemory__hold_call_failed(int fd);

/* Issues an ioctl that names a hold; @result gets what it returned. */
static inline dstatus_t dmemory__call_on_hold(unsigned long command, void *args, int *result)
{
	int fd = dmemory__device;

	*result = ioctl(fd, command, args);
	return *result < 0 ? dmemory__hold_call_failed(fd) : DEPRESSURE_STATUS_OK;
}

static inline __u64 dmemory__pointer(const void *pointer)
{
	return (uintptr_t)pointer;
}

static inline __u64 dmemory__at_most(u64 size, u64 limit)
{
	return size < limit ? size : limit;
}

#endif
