/* SPDX-License-Identifier: MIT */
/* The fragmentation workload, which a test and the benchmark share. */
#ifndef ARENA_TESTS_FILL_H
#define ARENA_TESTS_FILL_H

#include <stdlib.h>

#include "random.h"

#define FILL_BYTES (16U << 20)

/*
 * Fills an allocator of FILL_BYTES with objects of 16 B to 4 KiB, then ten times
 * frees a random half and refills. Returns the share that was requested at the end.
 */
static inline double fill_share(void *(*allocate)(size_t), void (*release)(void *), uint64_t seed)
{
	struct {
		void *address;
		size_t size;
	} *objects = calloc(FILL_BYTES / 16 + 1, sizeof(*objects));
	size_t count = 0, requested = 0;

	for (int round = 0; objects && round <= 10; round++) {
		for (size_t half = count / 2; count > half;) {
			size_t victim = random_below(&seed, count);

			release(objects[victim].address);
			requested -= objects[victim].size;
			objects[victim] = objects[--count];
		}
		for (;; count++) {
			objects[count].size = log_uniform(&seed, 16, 4096);
			objects[count].address = allocate(objects[count].size);
			if (!objects[count].address)
				break;
			requested += objects[count].size;
		}
	}
	free(objects);
	return (double)requested / FILL_BYTES;
}

#endif
