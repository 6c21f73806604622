/* SPDX-License-Identifier: MIT */
#ifndef DARENA_LOCK_H
#define DARENA_LOCK_H

#include "token.h"

/* Fails if the arena is read-only, if the caller cannot be a member, or after damage. */
dstatus_t darena__lock(darena_t *arena);
void darena__unlock(darena_t *arena);

/* Whether a value of header.lock names a living member. */
enum life darena__holder_life(darena_t *arena, u64 holder);

/* Finishes a dead member's work, if there is any and the arena is writable. */
void darena__catch_up(darena_t *arena);

#endif
