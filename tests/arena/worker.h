/* SPDX-License-Identifier: MIT */
/* A process that uses an arena until it is killed, and exits if an object is not as it was left. */
#ifndef ARENA_TESTS_WORKER_H
#define ARENA_TESTS_WORKER_H

#include <dmemory-arena.h>
#include <stdbool.h>
#include <stdint.h>

#define WORKERS 3
#define BOARD_REFS 32
#define BOARD_ROOT "board"

struct board {
	u64 steps[WORKERS]; /* with the top bit set, so as not to look like refs */
	u64 own[WORKERS][BOARD_REFS]; /* filled by darena_malloc_into() */
	u64 common[BOARD_REFS]; /* anybody swaps these */
};

void work(darena_t *arena, unsigned int number, uint64_t seed) __attribute__((noreturn));

/* One of a worker's own may have been left before it was all stamped. */
bool is_intact(darena_t *arena, u64 ref, bool complete);

#endif
