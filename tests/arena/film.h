/* SPDX-License-Identifier: MIT */
/*
 * A kill at every instruction. A child makes one call under ptrace, a step at a
 * time, and each state of the memory is kept. Once the child is dead, each is
 * just what a kill at that step would have left.
 */
#ifndef ARENA_TESTS_FILM_H
#define ARENA_TESTS_FILM_H

#include "rig.h"

#define ARENA_BYTES (64 * KIB)

struct film {
	char (*states)[ARENA_BYTES];
	size_t count;
};

/* For @play, when it has made ready. */
void begin_stepping(void);

/* Returns the child, stopped in begin_stepping(). It stops again when @play returns. */
pid_t start_actor(void (*play)(void));

/* False once @play has returned. */
bool take_step(pid_t child);

/* Films the ARENA_BYTES at @memory. */
struct film shoot(void (*play)(void), const char *memory);

#endif
