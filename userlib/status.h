/* SPDX-License-Identifier: MIT */
#ifndef DMEMORY_STATUS_H
#define DMEMORY_STATUS_H

#include "dmemory.h"

/* The status for an errno of the device's ioctls, or of mmap. */
dstatus_t dmemory__status_of(int error);

/* Keeps @status for dmemory_last_status(), and returns it. */
dstatus_t dmemory__remember(dstatus_t status);

#endif
