/* SPDX-License-Identifier: MIT */
#ifndef DARENA_PROCESS_H
#define DARENA_PROCESS_H

#include "arena.h"

/* Enters the arena in this process's list and, unless it is read-only, joins it. */
dstatus_t darena__register(darena_t *arena);
void darena__unregister(darena_t *arena);

#endif
