/* SPDX-License-Identifier: MIT */
#ifndef ARENA_TESTS_KILLS_H
#define ARENA_TESTS_KILLS_H

#include "worker.h"

/*
 * Kills workers at random in an empty arena, and checks it after each kill.
 * @start runs in a forked child, and ends in work().
 */
void kill_workers(darena_t *arena, unsigned int kills,
		  void (*start)(darena_t *arena, unsigned int number, uint64_t seed));

#endif
