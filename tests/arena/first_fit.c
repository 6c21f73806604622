// SPDX-License-Identifier: MIT
#include "first_fit.h"

#define RUNS_MAX 1024

/* The runs in order of address, and an empty one at the end of the arena. */
struct runs {
	char *data;
	size_t count;
	struct run {
		char *start;
		size_t size;
	} list[RUNS_MAX + 1];
};

/* Returns NULL, or the place and in *@index the run that follows it. */
static char *first_fit(const struct runs *runs, size_t alignment, size_t size, size_t *index)
{
	char *start = runs->data;

	for (*index = 0; *index <= runs->count; ++*index) {
		const struct run *next = &runs->list[*index];

		start += -(uintptr_t)start % alignment;
		if (start + size <= next->start)
			return start;
		start = next->start + next->size;
	}
	return NULL;
}

void verify_first_fit(darena_t *arena, void *(*allocate)(size_t alignment, size_t size),
		      void (*release)(void *object))
{
	struct darena_stats stats = stats_of(arena);
	struct runs runs = { .data = darena_ptr(arena, stats.metadata_bytes) };
	uint64_t seed = first_seed();
	size_t refusals = 0;

	runs.list[0].start = runs.data + stats.hole_bytes;
	for (unsigned int step = 0; step < scaled(40000, 1000000); step++) {
		size_t size = log_uniform(&seed, 5, step % 16 ? 200 : stats.size / PAGE) * PAGE;
		size_t alignment = step % 8 ? PAGE : PAGE << random_below(&seed, 10), index;
		bool filling = step / 4000 % 2 == 0;
		char *expected;

		if (runs.count == RUNS_MAX ||
		    (runs.count && random_below(&seed, 100) < (filling ? 35 : 65))) {
			index = random_below(&seed, runs.count);
			release(runs.list[index].start);
			memmove(&runs.list[index], &runs.list[index + 1],
				(runs.count-- - index) * sizeof(struct run));
			continue;
		}
		expected = first_fit(&runs, alignment, size, &index);
		assert_ptr_equal(allocate(alignment, size), expected);
		refusals += !expected;
		if (!expected)
			continue;
		memmove(&runs.list[index + 1], &runs.list[index],
			(++runs.count - index) * sizeof(struct run));
		runs.list[index] = (struct run){ expected, size };
	}
	assert_true(refusals > 10);
	assert_all_can_be_reused(arena);
}
