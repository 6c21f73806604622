// SPDX-License-Identifier: MIT
/* What keeps calls cheap in large numbers, as far as it shows without a clock. See bench/cliffs.c. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "first_fit.h"
#include "offsets.h"

static darena_t *arena;

static void *allocate(size_t alignment, size_t size)
{
	return darena_aligned_alloc(arena, alignment, size);
}

static void release(void *object)
{
	darena_free(arena, object);
}

TEST(arena_index_of_holes_finds_the_first_fit)
{
	const size_t sizes[] = { 240 * KIB, 3 * MIB, 80 * MIB, 600 * MIB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		arena = new_arena(sizes[i]);
		verify_first_fit(arena, allocate, release);
	}
}

TEST(arena_check_mends_the_index_of_holes)
{
	struct region region = new_region(8 * MIB);
	char *before = new_region(region.size).base, *hole;
	size_t metadata;

	arena = open_arena(region, DARENA_CREATE);
	metadata = stats_of(arena).metadata_bytes;
	hole = darena_malloc(arena, stats_of(arena).hole_bytes);
	memcpy(before, region.base, metadata);
	/* The refusal writes nothing past the header but the bounds, which say "full". */
	assert_null(darena_malloc(arena, 5 * PAGE));
	for (size_t i = MEMBERS; i < metadata; i++)
		before[i] = (char)(before[i] ^ region.base[i]);
	darena_free(arena, hole);
	for (size_t i = MEMBERS; i < metadata; i++)
		region.base[i] = (char)(region.base[i] | before[i]);
	assert_null(darena_malloc(arena, 5 * PAGE));
	assert_ok(darena_check(arena));
	assert_ptr_equal(darena_malloc(arena, 5 * PAGE), hole);
}

TEST(arena_realloc_by_steps_copies_in_proportion_to_the_size)
{
	const size_t largest = 4 * MIB;
	char *objects[2] = { NULL, NULL };
	size_t copied = 0;

	arena = new_arena(64 * MIB);
	for (size_t size = 1000; size < largest; size += 1000) {
		for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
			char *grown = darena_realloc(arena, objects[i], size);

			assert_in_range(darena_usable_size(arena, grown), size, size + size / 4);
			copied += grown == objects[i] ? 0 : size;
			objects[i] = grown;
		}
	}
	assert_in_range(copied, 1, ARRAY_SIZE(objects) * 10 * largest);
	assert_ok(darena_check(arena));
}

TEST(arena_realloc_does_without_spare_pages_that_are_not_there)
{
	char *object;

	arena = new_arena(darena_capacity_for((64 + 5 + 65) * PAGE));
	object = darena_malloc(arena, 64 * PAGE);
	assert_non_null(darena_malloc(arena, 5 * PAGE));
	assert_int_equal(darena_usable_size(arena, darena_realloc(arena, object, 65 * PAGE)),
			 65 * PAGE);
}

/* A thread that has kept its cache takes the cell that it freed last, and else the lowest. */
TEST(arena_thread_keeps_a_cache_for_each_of_many)
{
	darena_t *arenas[100];
	void *freed_last[ARRAY_SIZE(arenas)];

	for (size_t i = 0; i < ARRAY_SIZE(arenas); i++) {
		void *first;

		arenas[i] = new_arena(64 * KIB);
		first = darena_malloc(arenas[i], 32);
		freed_last[i] = darena_malloc(arenas[i], 32);
		darena_free(arenas[i], first);
		darena_free(arenas[i], freed_last[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(arenas); i++)
		assert_ptr_equal(darena_malloc(arenas[i], 32), freed_last[i]);
}

TEST(arena_check_lets_go_of_the_lock_as_it_goes)
{
	struct region region = new_region(64 * MIB);
	const u32 *lockings = (u32 *)(region.base + LOCKINGS);
	u32 before;

	arena = open_arena(region, DARENA_CREATE);
	before = *lockings;
	assert_ok(darena_check(arena));
	assert_int_equal(*lockings - before, region.size / (4 * MIB));
}

TEST(arena_does_not_stand_back_for_ever_for_a_dead_waiter)
{
	struct region region = new_region(MIB);
	u32 *overdue = (u32 *)(region.base + OVERDUE);

	arena = open_arena(region, DARENA_CREATE);
	*overdue = 1;
	assert_non_null(darena_malloc(arena, 5 * PAGE));
	assert_int_equal(*overdue, 0);
}

static void idle(darena_t *unused)
{
	(void)unused;
}

static size_t count_tokens(struct region region, bool only_on_eventfds)
{
	int fd = eventfd(0, 0);
	size_t count = 0;

	for (size_t i = 0; i < 256; i++) {
		u64 token = ((u64 *)(region.base + MEMBERS))[i];
		struct flock lock = { .l_type = F_WRLCK, .l_start = (off_t)token, .l_len = 1 };

		count += token && (!only_on_eventfds ||
				   (!fcntl(fd, F_GETLK, &lock) && lock.l_type != F_UNLCK));
	}
	close(fd);
	return count;
}

static void reopen(darena_t *inherited)
{
	struct darena_stats stats = stats_of(inherited);
	char *base = (char *)darena_ptr(inherited, stats.metadata_bytes) - stats.metadata_bytes;

	darena_close(inherited);
	require(!darena_open_region(base, stats.size, 0, &inherited));
}

TEST(arena_members_keep_few_locks_on_the_inode_of_eventfds)
{
	struct region region = new_region(MIB);
	struct stat namespace;

	if (stat("/proc/self/ns/time", &namespace) || namespace.st_ino != 0xEFFFFFFA)
		skip();
	arena = open_arena(region, DARENA_CREATE);
	for (int i = 0; i < 100; i++)
		child_after(i % 2 ? idle : reopen, arena);
	assert_int_equal(stats_of(arena).members, 101);
	assert_in_range(count_tokens(region, true), 0, 16);
}

TEST(arena_refusals_find_the_dead_among_many_a_few_at_a_time)
{
	struct region region = new_region(MIB);
	pid_t children[60];

	arena = open_arena(region, DARENA_CREATE);
	assert_non_null(darena_malloc(arena, stats_of(arena).hole_bytes));
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		children[i] = child_after(idle, arena);
	kill_child(children[ARRAY_SIZE(children) - 1]);
	assert_null(darena_malloc(arena, 1));
	assert_int_equal(count_tokens(region, false), 1 + ARRAY_SIZE(children));
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		usleep(1100);
		assert_null(darena_malloc(arena, 1));
	}
	assert_int_equal(count_tokens(region, false), ARRAY_SIZE(children));
}

int run_scale_tests(void)
{
	const struct CMUnitTest tests[] = {
		CASE(arena_index_of_holes_finds_the_first_fit),
		CASE(arena_check_mends_the_index_of_holes),
		CASE(arena_realloc_by_steps_copies_in_proportion_to_the_size),
		CASE(arena_realloc_does_without_spare_pages_that_are_not_there),
		CASE(arena_thread_keeps_a_cache_for_each_of_many),
		CASE(arena_check_lets_go_of_the_lock_as_it_goes),
		CASE(arena_does_not_stand_back_for_ever_for_a_dead_waiter),
		CASE(arena_members_keep_few_locks_on_the_inode_of_eventfds),
		CASE(arena_refusals_find_the_dead_among_many_a_few_at_a_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
