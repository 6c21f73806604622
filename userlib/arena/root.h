/* SPDX-License-Identifier: MIT */
#ifndef DARENA_ROOT_H
#define DARENA_ROOT_H

#include "arena.h"

/* Copies a record, with or without the lock. False if it is unused, damaged or changing. */
bool darena__read_root(const darena_t *arena, u32 index, struct root *copy);

#endif
