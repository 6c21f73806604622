/* SPDX-License-Identifier: MIT */
#ifndef ARENA_TESTS_KILLS_H
#define ARENA_TESTS_KILLS_H

#include <sys/types.h>

#include "worker.h"

/*
 * Kills workers at random in an empty arena, and checks it after each kill.
 * @start runs in a forked child, and ends in work().
 */
void kill_workers(darena_t *arena, unsigned int kills,
		  void (*start)(darena_t *arena, unsigned int number, uint64_t seed));

/* Waits for a worker's next step, which also proves that no earlier kill has hung it. */
void await_progress(pid_t worker, const u64 *steps);

/* Like work(), but worker 0 has a thread that calls darena_trim() over and over. */
void work_and_trim(darena_t *arena, unsigned int number, uint64_t seed);

#endif
