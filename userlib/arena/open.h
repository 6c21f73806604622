/* SPDX-License-Identifier: MIT */
#ifndef DARENA_OPEN_H
#define DARENA_OPEN_H

#include "arena.h"

/* darena_open_region(), for a caller that knows @traits of the memory: ARENA_ flags. */
dstatus_t darena__open(void *base, u64 size, u32 flags, u32 traits, darena_t **arena);

#endif
