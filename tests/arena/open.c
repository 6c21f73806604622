// SPDX-License-Identifier: MIT
/* Formatting and opening, and arenas stored by the first release. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "managed/props.h"

static dstatus_t refusal(void *base, u64 size, u32 flags)
{
	darena_t *arena = base;
	dstatus_t status = darena_open_region(base, size, flags, &arena);

	assert_null(arena);
	return status;
}

TEST(arena_open_refuses_bad_arguments)
{
	struct region region = new_region(256 * KIB);

	assert_status(refusal(NULL, region.size, DARENA_CREATE), NULL_DATA);
	assert_status(darena_open_region(region.base, region.size, DARENA_CREATE, NULL), NULL_DATA);
	assert_status(refusal(region.base + 8, 128 * KIB, DARENA_CREATE), INVALID_POINTER);
	assert_status(refusal(region.base, ~0ULL, DARENA_CREATE), INVALID_POINTER);
	assert_status(refusal(region.base, region.size, DARENA_CREATE | 0x80), NOT_SUPPORTED);
	assert_status(refusal(region.base, region.size, DARENA_CREATE | DARENA_READ_ONLY),
		      NOT_SUPPORTED);
	assert_status(refusal(region.base, 0, DARENA_CREATE), BUFFER_TOO_SMALL);
	assert_status(refusal(region.base, 16 * KIB - 1, DARENA_CREATE), BUFFER_TOO_SMALL);
	assert_status(refusal(region.base, region.size, 0), CORRUPTED_DATA);
	assert_true(is_filled(region.base, 0, region.size));
	assert_non_null(darena_malloc(new_arena(16 * KIB), 4096));
}

TEST(arena_calls_survive_a_null_arena)
{
	u64 ref = 1;

	assert_null(darena_malloc(NULL, 1));
	assert_int_equal(errno, EINVAL);
	assert_null(darena_calloc(NULL, 1, 1));
	assert_null(darena_realloc(NULL, &ref, 1));
	assert_null(darena_aligned_alloc(NULL, 16, 1));
	assert_null(darena_ptr(NULL, 1));
	assert_null(darena_root(NULL, "name"));
	assert_int_equal(darena_ref(NULL, &ref), 0);
	assert_int_equal(darena_usable_size(NULL, &ref), 0);
	assert_int_equal(darena_fd(NULL), -1);
	assert_status(darena_malloc_into(NULL, 1, &ref), NULL_DATA);
	assert_status(darena_set_root(NULL, "name", &ref), NULL_DATA);
	assert_status(darena_check(NULL), NULL_DATA);
	assert_status(darena_collect(NULL, &ref), NULL_DATA);
	assert_int_equal(ref, 0);
	darena_free(NULL, &ref);
	darena_close(NULL);
}

TEST(arena_create_leaves_foreign_memory_alone)
{
	struct region region = new_region(40 * MIB);
	const size_t places[] = { 0, 8, 16, 100 * KIB, 2 * MIB, region.size - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		region.base[places[i]] = 1;
		assert_status(refusal(region.base, region.size, DARENA_CREATE), CORRUPTED_DATA);
		assert_int_equal(region.base[places[i]], 1);
		region.base[places[i]] = 0;
		assert_true(is_filled(region.base, 0, MIB));
	}
}

TEST(arena_create_formats_once_in_a_race)
{
	for (int round = 0; round < 20; round++) {
		struct region region = new_region(256 * KIB);
		pid_t racers[4];
		int gate[2];

		assert_return_code(pipe(gate), errno);
		for (size_t i = 0; i < ARRAY_SIZE(racers); i++) {
			darena_t *arena;
			char byte;

			racers[i] = fork_child();
			if (racers[i])
				continue;
			close(gate[1]);
			require(!read(gate[0], &byte, 1));
			require(!darena_open_region(region.base, region.size, DARENA_CREATE,
						    &arena));
			require(memset(darena_malloc(arena, 100), 1, 100));
			_exit(0);
		}
		close(gate[0]);
		close(gate[1]);
		for (size_t i = 0; i < ARRAY_SIZE(racers); i++)
			assert_int_equal(await_child(racers[i]), 0);
		assert_int_equal(stats_of(open_arena(region, 0)).objects, ARRAY_SIZE(racers));
	}
}

TEST(arena_is_the_same_at_another_address)
{
	struct region region = new_region(256 * KIB);
	darena_t *first = open_arena(region, DARENA_CREATE), *second;
	char *text = memcpy(darena_malloc(first, 6), "hello", 6), *seen;

	assert_ok(darena_set_root(first, "text", text));
	second = open_arena(map_again(region, PROT_READ | PROT_WRITE), DARENA_CREATE);
	seen = darena_root(second, "text");
	assert_ptr_not_equal(seen, text);
	assert_string_equal(seen, "hello");
	assert_int_equal(darena_ref(second, seen), darena_ref(first, text));
	assert_ptr_equal(darena_ptr(second, darena_ref(first, text + 3)), seen + 3);
	assert_int_equal(darena_ref(second, text), 0);
	assert_int_equal(darena_ref(second, NULL), 0);
	assert_null(darena_ptr(second, 0));
	assert_null(darena_ptr(second, region.size));
	darena_free(second, seen);
	assert_int_equal(darena_usable_size(first, text), 0);
	assert_status(refusal(region.base, region.size - PAGE, 0), CORRUPTED_DATA);
}

TEST(arena_read_only_never_writes)
{
	struct region region = new_region(256 * KIB);
	darena_t *writer = open_arena(region, DARENA_CREATE), *reader;
	u64 *object;

	assert_ok(darena_set_root(writer, "root", darena_calloc(writer, 1, 64)));
	reader = open_arena(map_again(region, PROT_READ), DARENA_READ_ONLY);
	object = darena_root(reader, "root");
	assert_null(darena_malloc(reader, 64));
	assert_int_equal(errno, EACCES);
	assert_null(darena_realloc(reader, object, 1000));
	assert_status(darena_malloc_into(reader, 64, object), PERMISSION_DENIED);
	assert_status(darena_set_root(reader, "root", NULL), PERMISSION_DENIED);
	assert_status(darena_collect(reader, NULL), PERMISSION_DENIED);
	darena_free(reader, object);
	assert_int_equal(darena_usable_size(reader, object), 64);
	assert_int_equal(stats_of(reader).members, 1);
	assert_ok(darena_check(reader));
}

TEST(arena_of_many_gibibytes)
{
	const u64 size = 5ULL << 30;
	darena_t *arena;
	u64 *small, freed;
	char *large;

	if (size > SIZE_MAX)
		skip();
	arena = new_arena(size);
	large = darena_malloc_noptr(arena, size / 10 * 9);
	small = darena_calloc(arena, 1, 48);
	assert_true(darena_ref(arena, small) > UINT32_MAX);
	assert_int_equal(darena_usable_size(arena, large + size / 10 * 9 - 1), size / 10 * 9);
	assert_ok(darena_set_root(arena, "small", small));
	assert_ok(darena_malloc_into(arena, 100000, small));
	assert_ok(darena_collect(arena, &freed));
	assert_int_equal(freed, size / 10 * 9);
	assert_int_equal(stats_of(arena).objects, 2);
	assert_all_can_be_reused(arena);
}

TEST(arena_many_are_open_at_once)
{
	darena_t *arenas[20];

	for (size_t i = 0; i < ARRAY_SIZE(arenas); i++)
		arenas[i] = new_arena(64 * KIB);
	for (size_t i = 0; i < 10 * ARRAY_SIZE(arenas); i++) {
		darena_t *arena = arenas[i % ARRAY_SIZE(arenas)];

		assert_int_equal(darena_usable_size(arena, darena_malloc(arena, 32)), 32);
	}
	for (size_t i = 0; i < ARRAY_SIZE(arenas); i++)
		assert_int_equal(stats_of(arenas[i]).objects, 10);
}

/* Each line that is no comment has an offset and the 64-bit word there, in hex. */
static struct region load_stored(const char *path, size_t size)
{
	struct region region = new_region(size);
	FILE *file = fopen(path, "re");
	char line[128], *rest;

	assert_non_null(file);
	while (fgets(line, sizeof(line), file)) {
		u64 offset = strtoull(line, &rest, 16);

		if (line[0] != '#')
			((u64 *)region.base)[offset / 8] = strtoull(rest, NULL, 16);
	}
	fclose(file);
	return region;
}

/* The files' comments say what is in them. */
static void verify_stored(const char *path, size_t size)
{
	static const size_t sizes[] = { 16, 48, 160, 1280, 5120, 20480 };
	darena_t *arena = open_arena(load_stored(path, size), 0);
	u64 *table = darena_root(arena, "table"), freed;

	assert_ok(darena_check(arena));
	assert_string_equal(darena_root(arena, "greeting"), "hello");
	assert_non_null(table);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const u64 *object = darena_ptr(arena, table[i]);

		assert_int_equal(darena_usable_size(arena, object), sizes[i]);
		assert_int_equal(*object, ~(u64)sizes[i]);
	}
	assert_int_equal(stats_of(arena).recoveries, 1);
	assert_int_equal(stats_of(arena).bad_frees, 1);
	assert_int_equal(stats_of(arena).objects, 2 + ARRAY_SIZE(sizes) + 60);
	assert_ok(darena_collect(arena, &freed));
	assert_int_equal(freed, 60 * 32);
	assert_all_can_be_reused(arena);
}

TEST(arena_of_format_1_still_opens)
{
	verify_stored("tests/arena/stored/v1-256k-guards.txt", 256 * KIB);
	verify_stored("tests/arena/stored/v1-16m.txt", 16 * MIB);
}

TEST(arena_of_format_2_still_opens)
{
	struct region region = load_stored("tests/arena/stored/v2-256k-barrier.txt", 256 * KIB);
	darena_t *arena = open_arena(region, DARENA_VERIFY);
	const u64 *root = darena_root(arena, "root");
	const struct pair *mortal;
	u32 type;

	assert_ok(darena_check(arena));
	assert_int_equal(stats_of(arena).objects, 14);
	assert_int_equal(collected_minor(arena) + collected(arena), 48);
	assert_true(is_chain(arena, darena_ptr(arena, root[0]), 10));
	assert_string_equal(darena_ptr(arena, root[1]), "hello");
	assert_ok(darena_enter(arena));
	mortal = darena_next_finalized(arena, &type);
	assert_true(mortal && mortal->number == 77 && type == pair_type(arena, DARENA_FINALIZE));
	darena_leave(arena);
}

TEST(arena_with_a_stored_queue_and_map_still_opens)
{
	struct region region = load_stored("tests/arena/stored/v1-256k-queue-map.txt", 256 * KIB);
	darena_t *arena = open_arena(region, 0);
	darena_queue_t *queue;
	darena_map_t *map;
	char text[8];
	u64 count;

	assert_ok(darena_check(arena));
	assert_ok(darena_queue_open(arena, "queue", 3, 8, &queue));
	assert_ok(darena_queue_receive(queue, text, sizeof(text), NULL, 0));
	assert_string_equal(text, "three");
	assert_ok(darena_queue_receive(queue, text, sizeof(text), NULL, 0));
	assert_string_equal(text, "four");
	assert_status(darena_queue_receive(queue, text, sizeof(text), NULL, 0), TIMEOUT);
	darena_queue_close(queue);

	assert_ok(darena_map_open(arena, "map", &map));
	assert_ok(darena_map_count(map, &count));
	assert_int_equal(count, 2);
	assert_ok(darena_map_get(map, "key", 3, text, sizeof(text), NULL));
	assert_string_equal(text, "value");
	assert_ok(darena_map_get(map, "a key of three words", 20, text, sizeof(text), NULL));
	assert_string_equal(text, "long");
	assert_status(darena_map_get(map, "gone", 4, text, sizeof(text), NULL), NOT_FOUND);
	darena_map_close(map);
}

int run_open_tests(void)
{
	const struct CMUnitTest tests[] = {
		CASE(arena_open_refuses_bad_arguments),
		CASE(arena_calls_survive_a_null_arena),
		CASE(arena_create_leaves_foreign_memory_alone),
		CASE(arena_create_formats_once_in_a_race),
		CASE(arena_is_the_same_at_another_address),
		CASE(arena_read_only_never_writes),
		CASE(arena_of_many_gibibytes),
		CASE(arena_many_are_open_at_once),
		CASE(arena_of_format_1_still_opens),
		CASE(arena_of_format_2_still_opens),
		CASE(arena_with_a_stored_queue_and_map_still_opens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
