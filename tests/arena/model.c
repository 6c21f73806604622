// SPDX-License-Identifier: MIT
/*
 * Random calls against a model: a table of objects, each filled with a byte of
 * its own. Threads share the table, so they free each other's objects. $SEED
 * picks another sequence.
 */
#include <pthread.h>

#include "rig.h"

#define RECORDS 512
#define THREADS 4

struct record {
	pthread_mutex_t lock;
	u8 *object;
	size_t size;
	u8 fill;
};

struct model {
	darena_t *arena;
	double largest;
	unsigned int steps;
	u64 *links; /* in the arena, a word for each record */
	struct record records[RECORDS];
};

struct player {
	struct model *model;
	uint64_t seed;
	size_t allocations;
};

static u8 *allocate(struct player *player, size_t index, size_t size)
{
	size_t alignment = (size_t)16 << random_below(&player->seed, 10);
	darena_t *arena = player->model->arena;
	u64 *link = &player->model->links[index];
	u8 *object;

	switch (random_below(&player->seed, 8)) {
	case 0:
		object = darena_aligned_alloc(arena, alignment, size);
		require((uintptr_t)object % alignment == 0);
		return object;
	case 1:
		object = darena_calloc(arena, size, 1);
		break;
	case 2:
		object = darena_malloc_into(arena, size, link) ? NULL : darena_ptr(arena, *link);
		break;
	case 3:
		return darena_malloc_noptr(arena, size);
	default:
		return darena_malloc(arena, size);
	}
	require(!object || is_filled(object, 0, size));
	return object;
}

static void step(struct player *player, size_t index)
{
	struct record *record = &player->model->records[index];
	size_t size = log_uniform(&player->seed, 1, player->model->largest);
	darena_t *arena = player->model->arena;
	u8 *object;

	require(!record->object || is_filled(record->object, record->fill, record->size));
	if (!record->object) {
		object = allocate(player, index, size);
	} else if (random_below(&player->seed, 4)) {
		darena_free(arena, record->object);
		record->object = NULL;
		object = NULL;
	} else {
		object = darena_realloc(arena, record->object, size);
		require(!object ||
			is_filled(object, record->fill, size < record->size ? size : record->size));
	}
	if (!object)
		return;
	player->allocations++;
	record->size = darena_usable_size(arena, object + size - 1);
	require(record->size >= size && (uintptr_t)object % 16 == 0);
	record->fill = next_random(&player->seed) | 1;
	record->object = memset(object, record->fill, record->size);
}

static void *play(void *argument)
{
	struct player *player = argument;

	for (unsigned int i = 0; i < player->model->steps; i++) {
		size_t index = random_below(&player->seed, RECORDS);

		pthread_mutex_lock(&player->model->records[index].lock);
		step(player, index);
		pthread_mutex_unlock(&player->model->records[index].lock);
		require(i % 1000 || DSTATUS_IS_OK(darena_check(player->model->arena)));
	}
	return NULL;
}

static void compare(const struct model *model)
{
	u64 objects = 1, bytes = RECORDS * sizeof(u64);

	for (size_t i = 0; i < RECORDS; i++) {
		const struct record *record = &model->records[i];

		if (!record->object)
			continue;
		assert_true(is_filled(record->object, record->fill, record->size));
		objects++;
		bytes += record->size;
	}
	assert_int_equal(stats_of(model->arena).objects, objects);
	assert_int_equal(stats_of(model->arena).object_bytes, bytes);
	assert_int_equal(stats_of(model->arena).bad_frees, 0);
	assert_all_can_be_reused(model->arena);
}

static void run_model(size_t arena_size, double largest, size_t threads)
{
	struct model model = { .arena = new_arena(arena_size), .largest = largest };
	struct player players[THREADS];
	pthread_t ids[THREADS];

	model.steps = scaled(40000, 1000000) / threads;
	model.links = darena_calloc(model.arena, RECORDS, sizeof(u64));
	for (size_t i = 0; i < RECORDS; i++)
		pthread_mutex_init(&model.records[i].lock, NULL);
	for (size_t i = 0; i < threads; i++) {
		players[i] = (struct player){ &model, first_seed() * (2 * i + 1), 0 };
		assert_int_equal(pthread_create(&ids[i], NULL, play, &players[i]), 0);
	}
	for (size_t i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	for (size_t i = 0; i < threads; i++)
		assert_true(players[i].allocations > model.steps / 10);
	compare(&model);
}

TEST(arena_model_in_a_crowded_heap)
{
	run_model(256 * KIB, 20000, 1);
}

TEST(arena_model_with_large_objects)
{
	run_model(8 * MIB, 300000, 1);
}

TEST(arena_model_with_threads_in_a_crowded_heap)
{
	run_model(256 * KIB, 20000, THREADS);
}

TEST(arena_model_with_threads_in_lanes)
{
	run_model(8 * MIB, 100000, THREADS);
}

static void *leave_hints_everywhere(void *arena)
{
	for (size_t size = 16; size < 20000; size += size / 8)
		darena_free(arena, darena_malloc(arena, size));
	return NULL;
}

TEST(arena_threads_take_nothing_with_them)
{
	darena_t *arena = new_arena(256 * KIB);

	for (int i = 0; i < 100; i++) {
		pthread_t thread;

		assert_int_equal(pthread_create(&thread, NULL, leave_hints_everywhere, arena), 0);
		pthread_join(thread, NULL);
	}
	assert_all_can_be_reused(arena);
}

int run_model_tests(void)
{
	const struct CMUnitTest tests[] = {
		CASE(arena_model_in_a_crowded_heap),
		CASE(arena_model_with_large_objects),
		CASE(arena_model_with_threads_in_a_crowded_heap),
		CASE(arena_model_with_threads_in_lanes),
		CASE(arena_threads_take_nothing_with_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
