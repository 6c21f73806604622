// SPDX-License-Identifier: MIT
/* The malloc family. */
#include <errno.h>

#include "fill.h"
#include "rig.h"

static size_t count_until_full(darena_t *arena, size_t size)
{
	size_t count = 0;

	while (darena_malloc(arena, size))
		count++;
	return count;
}

TEST(arena_every_size_fits_closely)
{
	darena_t *arena = new_arena(4 * MIB);

	for (size_t size = 0; size < 40000; size++) {
		char *object = darena_malloc(arena, size);
		size_t usable = darena_usable_size(arena, object);

		assert_int_equal((uintptr_t)object % 16, 0);
		assert_in_range(usable, size ? size : 1, size + size / 4 + 16);
		assert_int_equal(darena_usable_size(arena, object + usable - 1), usable);
		assert_int_equal(darena_usable_size(arena, object + usable), 0);
		darena_free(arena, object);
		assert_int_equal(darena_usable_size(arena, object), 0);
	}
	assert_int_equal(stats_of(arena).bad_frees, 0);
}

TEST(arena_refuses_what_cannot_fit)
{
	darena_t *arena = new_arena(256 * KIB);
	char *object = memset(darena_malloc(arena, 100), 7, 100);

	assert_null(darena_malloc(arena, SIZE_MAX));
	assert_int_equal(errno, ENOMEM);
	assert_null(darena_malloc(arena, 256 * KIB));
	assert_null(darena_calloc(arena, SIZE_MAX / 2 + 2, 2));
	assert_null(darena_aligned_alloc(arena, SIZE_MAX / 2 + 1, 1));
	assert_null(darena_realloc(arena, object, SIZE_MAX));
	assert_true(is_filled(object, 7, 100));
	assert_int_equal(stats_of(arena).objects, 1);
}

TEST(arena_small_objects_cost_at_most_two_bytes_more)
{
	for (size_t size = 16; size <= 128; size += 16) {
		assert_true(count_until_full(new_arena(16 * MIB), size) >= 16 * MIB / (size + 2));
		clean_up(NULL);
	}
}

TEST(arena_pages_pass_between_classes)
{
	darena_t *arena = new_arena(256 * KIB);

	for (size_t size = 16; size < 30000; size += size / 2) {
		assert_true(count_until_full(arena, size) * size > 170 * KIB);
		assert_all_can_be_reused(arena);
	}
}

TEST(arena_runs_split_and_merge)
{
	darena_t *arena = new_arena(256 * KIB);
	char *runs[3];

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		runs[i] = darena_malloc(arena, 10 * PAGE);
	count_until_full(arena, PAGE);
	darena_free(arena, runs[0]);
	darena_free(arena, runs[2]);
	assert_null(darena_malloc(arena, 11 * PAGE));
	darena_free(arena, runs[1]);
	assert_ptr_equal(darena_malloc(arena, 25 * PAGE), runs[0]);
	assert_ptr_equal(darena_malloc(arena, 5 * PAGE), runs[0] + 25 * PAGE);
	assert_null(darena_malloc(arena, 1));
}

TEST(arena_realloc_resizes_runs_in_place)
{
	darena_t *arena = new_arena(256 * KIB);
	char *run = memset(darena_realloc(arena, NULL, 5 * PAGE), 3, 5 * PAGE), *moved;

	assert_ptr_equal(darena_realloc(arena, run, 50 * PAGE), run);
	assert_int_equal(darena_usable_size(arena, run + 49 * PAGE), 50 * PAGE);
	assert_ptr_equal(darena_realloc(arena, run, 6 * PAGE), run);
	assert_ptr_equal(darena_malloc(arena, 5 * PAGE), run + 6 * PAGE);
	moved = darena_realloc(arena, run, 7 * PAGE);
	assert_ptr_not_equal(moved, run);
	assert_true(is_filled(moved, 3, 5 * PAGE));
	assert_null(darena_realloc(arena, moved, 0));
	assert_int_equal(stats_of(arena).objects, 1);
}

TEST(arena_realloc_shrinks_when_full)
{
	darena_t *arena = new_arena(64 * KIB);
	void *object = darena_malloc(arena, 1000);

	count_until_full(arena, 16);
	assert_ptr_equal(darena_realloc(arena, object, 1), object);
}

TEST(arena_aligns_as_asked)
{
	darena_t *arena = new_arena(16 * MIB);

	for (size_t alignment = 1; alignment <= MIB; alignment *= 2) {
		for (size_t size = 0; size < 30000; size = size * 7 + 5) {
			void *object = darena_aligned_alloc(arena, alignment, size);

			assert_true(darena_usable_size(arena, object) >= (size ? size : 1));
			assert_int_equal((uintptr_t)object % alignment, 0);
		}
	}
	assert_null(darena_aligned_alloc(arena, 48, 48));
	assert_int_equal(errno, EINVAL);
	assert_null(darena_aligned_alloc(arena, 0, 48));
	assert_all_can_be_reused(arena);
}

TEST(arena_bad_frees_are_counted_and_harmless)
{
	struct region region = new_region(256 * KIB);
	darena_t *arena = open_arena(region, DARENA_CREATE | DARENA_SCRIBBLE);
	char *small = darena_calloc(arena, 1, 48), *large = darena_calloc(arena, 5, PAGE);
	char *freed_small = darena_malloc(arena, 48), *freed_large = darena_malloc(arena, 5 * PAGE);
	char *const wrong[] = {
		freed_small,	   freed_large,
		small + 1,	   small + 16,
		small + PAGE - 16, large + 16,
		large + PAGE,	   region.base,
		(char *)&region,   region.base + region.size - PAGE,
		(char *)&wrong,	   region.base + region.size,
	};
	darena_t *plain = open_arena(region, 0);

	darena_free(plain, freed_small);
	darena_free(plain, freed_large);
	darena_free(plain, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		darena_free(plain, wrong[i]);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		darena_free(arena, wrong[i]);
		assert_null(darena_realloc(arena, wrong[i], 10));
	}
	assert_int_equal(stats_of(arena).bad_frees, 3 * ARRAY_SIZE(wrong));
	assert_int_equal(stats_of(arena).objects, 2);
	assert_true(is_filled(small, 0, 48) && is_filled(large, 0, 5 * PAGE));
	assert_ptr_not_equal(darena_malloc(plain, 48), darena_malloc(plain, 48));
	assert_ok(darena_check(arena));
}

TEST(arena_malloc_into_links_or_changes_nothing)
{
	struct region region = new_region(256 * KIB);
	darena_t *arena = open_arena(region, DARENA_CREATE | DARENA_SCRIBBLE);
	u64 *words = darena_calloc(arena, 4, sizeof(*words)), outside, before;

	assert_ok(darena_malloc_into(arena, 100, &words[0]));
	assert_ok(darena_malloc_into(arena, 20000, &words[1]));
	assert_ok(darena_malloc_into(arena, 100, &outside));
	assert_true(is_filled(darena_ptr(arena, words[0]), 0, 100));
	assert_true(is_filled(darena_ptr(arena, words[1]), 0, 20000));
	assert_true(is_filled(darena_ptr(arena, outside), 0, 100));

	before = words[0];
	assert_status(darena_malloc_into(arena, MIB, words), OUT_OF_MEMORY);
	assert_status(darena_malloc_into(arena, 1, NULL), NULL_DATA);
	assert_status(darena_malloc_into(arena, 1, (u64 *)((char *)words + 4)), INVALID_POINTER);
	assert_status(darena_malloc_into(arena, 1, words + 4), INVALID_POINTER);
	assert_status(darena_malloc_into(arena, 1, (u64 *)region.base), INVALID_POINTER);
	assert_int_equal(words[0], before);
	assert_int_equal(stats_of(arena).objects, 4);
	assert_ok(darena_check(arena));
}

static darena_t *filled;

static void *fill_malloc(size_t size)
{
	return darena_malloc(filled, size);
}

static void fill_free(void *object)
{
	darena_free(filled, object);
}

TEST(arena_stays_four_fifths_full_after_churn)
{
	filled = new_arena(FILL_BYTES);
	assert_in_range((int)(100 * fill_share(fill_malloc, fill_free, first_seed())), 80, 100);
	assert_all_can_be_reused(filled);
}

int run_allocation_tests(void)
{
	const struct CMUnitTest tests[] = {
		CASE(arena_every_size_fits_closely),
		CASE(arena_refuses_what_cannot_fit),
		CASE(arena_small_objects_cost_at_most_two_bytes_more),
		CASE(arena_pages_pass_between_classes),
		CASE(arena_runs_split_and_merge),
		CASE(arena_realloc_resizes_runs_in_place),
		CASE(arena_realloc_shrinks_when_full),
		CASE(arena_aligns_as_asked),
		CASE(arena_bad_frees_are_counted_and_harmless),
		CASE(arena_malloc_into_links_or_changes_nothing),
		CASE(arena_stays_four_fifths_full_after_churn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
