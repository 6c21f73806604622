// SPDX-License-Identifier: MIT
#include "kills.h"

#include <pthread.h>
#include <sys/wait.h>

#include "rig.h"

#define KILLS_PER_ROUND 20
#define LEAKS_PER_KILL 2 /* the objects that a worker has in hand inside darena_realloc() */

struct crew {
	darena_t *arena;
	struct board *board;
	void (*start)(darena_t *arena, unsigned int number, uint64_t seed);
	pid_t pids[WORKERS];
	uint64_t seed;
};

static void hire(struct crew *crew, unsigned int number)
{
	uint64_t seed = next_random(&crew->seed) * 0x2545F4914F6CDD1DULL;

	crew->pids[number] = fork_child();
	if (!crew->pids[number]) {
		crew->start(crew->arena, number, seed);
		_exit(1);
	}
}

void await_progress(pid_t worker, const u64 *steps)
{
	u64 before = __atomic_load_n(steps, __ATOMIC_ACQUIRE);

	while (__atomic_load_n(steps, __ATOMIC_ACQUIRE) == before) {
		siginfo_t ended = { 0 };

		waitid(P_PID, worker, &ended, WEXITED | WNOHANG | WNOWAIT);
		assert_int_equal(ended.si_pid, 0);
		usleep(200);
	}
}

static void *keep_trimming(void *arena)
{
	for (;;) {
		require(!darena_trim(arena, NULL));
		usleep(100);
	}
}

void work_and_trim(darena_t *arena, unsigned int number, uint64_t seed)
{
	pthread_t thread;

	require(number || !pthread_create(&thread, NULL, keep_trimming, arena));
	work(arena, number, seed);
}

static u64 count_intact(darena_t *arena, const u64 *refs, bool complete)
{
	u64 count = 0;

	for (size_t i = 0; i < BOARD_REFS; i++) {
		assert_true(!refs[i] || is_intact(arena, refs[i], complete));
		count += refs[i] != 0;
	}
	return count;
}

static u64 count_linked(const struct crew *crew)
{
	u64 count = 1 + count_intact(crew->arena, crew->board->common, true);

	for (size_t i = 0; i < WORKERS; i++)
		count += count_intact(crew->arena, crew->board->own[i], false);
	return count;
}

static void run_round(struct crew *crew)
{
	u64 linked;

	for (unsigned int i = 0; i < WORKERS; i++)
		hire(crew, i);
	for (unsigned int kills = 0; kills < KILLS_PER_ROUND; kills++) {
		unsigned int left = KILLS_PER_ROUND - kills;
		unsigned int victim = left > WORKERS ? random_below(&crew->seed, WORKERS) :
						       left - 1;

		await_progress(crew->pids[victim], &crew->board->steps[victim]);
		usleep(random_below(&crew->seed, 500));
		kill_child(crew->pids[victim]);
		assert_ok(darena_check(crew->arena));
		if (left > WORKERS)
			hire(crew, victim);
	}

	linked = count_linked(crew);
	assert_in_range(stats_of(crew->arena).objects, linked,
			linked + (u64)LEAKS_PER_KILL * KILLS_PER_ROUND);
	assert_ok(darena_collect(crew->arena, NULL));
	assert_int_equal(count_linked(crew), linked);
	assert_int_equal(stats_of(crew->arena).objects, linked);
}

void kill_workers(darena_t *arena, unsigned int kills,
		  void (*start)(darena_t *arena, unsigned int number, uint64_t seed))
{
	struct crew crew = { .arena = arena, .start = start, .seed = first_seed() };

	crew.board = darena_calloc(arena, 1, sizeof(*crew.board));
	assert_ok(darena_set_root(arena, BOARD_ROOT, crew.board));
	for (unsigned int done = 0; done < kills; done += KILLS_PER_ROUND)
		run_round(&crew);
	assert_int_equal(stats_of(arena).bad_frees, 0);
	assert_all_can_be_reused(arena);
}
