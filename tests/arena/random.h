/* SPDX-License-Identifier: MIT */
/* Seeded random numbers that are the same in every build. */
#ifndef ARENA_TESTS_RANDOM_H
#define ARENA_TESTS_RANDOM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Xorshift; the state must not be 0. */
static inline uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}

static inline size_t random_below(uint64_t *state, size_t limit)
{
	return (next_random(state) >> 16) % limit;
}

static inline size_t log_uniform(uint64_t *state, double low, double high)
{
	return (size_t)(low * pow(high / low, (double)(next_random(state) >> 11) * 0x1p-53));
}

#endif
