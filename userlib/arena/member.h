/* SPDX-License-Identifier: MIT */
#ifndef DARENA_MEMBER_H
#define DARENA_MEMBER_H

#include "arena.h"

struct census {
	u32 alive;
	u32 foreign; /* of those, in other processes */
};

/* Enters the arena in this process's list and, unless it is read-only, joins it. */
dstatus_t darena__register(darena_t *arena);
void darena__unregister(darena_t *arena);

/* Joins again if the program closed the descriptor, or a fork had none for the child. */
dstatus_t darena__renew_membership(darena_t *arena);

/* Makes sure that others see this process alive, unless that would mean waiting. */
void darena__confirm_membership(darena_t *arena);

bool darena__member_is_alive(darena_t *arena, u64 token);

/* Counts the living and, unless the arena is read-only, removes the dead. */
struct census darena__take_census(darena_t *arena);

#endif
