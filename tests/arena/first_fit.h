/* SPDX-License-Identifier: MIT */
#ifndef ARENA_TESTS_FIRST_FIT_H
#define ARENA_TESTS_FIRST_FIT_H

#include "rig.h"

/*
 * Allocates and frees runs at random in an empty arena, and compares each result
 * with a plain first fit.
 */
void verify_first_fit(darena_t *arena, void *(*allocate)(size_t alignment, size_t size),
		      void (*release)(void *object));

#endif
