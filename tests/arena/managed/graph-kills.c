// SPDX-License-Identifier: MIT
/*
 * Usage: graph-kills [-b] [-m MEMORY] [-k KILLS] [-n STEPS] [-s SEED] [-p PROGRAM]
 *
 * Four processes rewire a graph in a managed arena while they are killed and
 * stopped at random. No reachable node may be lost, and in the end all else must go.
 *
 *   -b  the arena has DARENA_BARRIER
 *   -m  where it lies: in a memfd, which is the default, or in a block or elastic heap
 *   -n  the most steps that a worker is given from one kill to the next
 *   -p  half the workers are PROGRAM, another build of this one; only in a memfd
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../random.h"
#include "graph.h"

#define ARENA_BYTES ((size_t)8 << 20)
#define WORKER_FD 100
#define KILLS_PER_AUDIT 16
#define KILLS_PER_LONG_STOP 500
#define STUCK_SECONDS 120

static struct graph graph;
static const char *other_program;
static pid_t workers[WORKERS];
static uint64_t random_state, steps_max = 1000;

static darena_t *open_in(int fd, u32 flags)
{
	void *base = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	darena_t *arena;

	insist(base != MAP_FAILED);
	insist(!PATIENTLY(darena_open_region(base, ARENA_BYTES, flags, &arena)));
	return arena;
}

static darena_t *create(const char *memory, u32 flags)
{
	bool elastic = !strcmp(memory, "elastic");
	D_HEAP_POINTER heap;
	darena_t *arena;

	flags |= DARENA_CREATE | DARENA_MANAGED;
	if (!strcmp(memory, "memfd")) {
		insist(dup2(memfd_create("graph", MFD_CLOEXEC), WORKER_FD) == WORKER_FD);
		insist(!ftruncate(WORKER_FD, ARENA_BYTES));
		return open_in(WORKER_FD, flags);
	}
	insist((elastic || !strcmp(memory, "block")) && !other_program);
	insist(!DCreateHeapEx("graph", ARENA_BYTES, DHEAP_PINNED | (elastic ? DHEAP_ELASTIC : 0),
			      &heap));
	insist(!darena_open(heap, flags, &arena));
	insist(!DCloseHeap(heap));
	return arena;
}

static void start(unsigned int number)
{
	uint64_t seed = next_random(&random_state) >> 8;
	char argument[32];

	workers[number] = fork();
	insist(workers[number] >= 0);
	if (workers[number])
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!other_program || number % 2)
		rewire(&graph, number, seed, UINT64_MAX);
	snprintf(argument, sizeof(argument), "-w%llu", (u64)seed * WORKERS + number);
	execl(other_program, other_program, argument, NULL);
	graph_fail(__FILE__, __LINE__, "the other program can be run");
}

static void end(unsigned int number)
{
	int status;

	kill(workers[number], SIGKILL);
	insist(waitpid(workers[number], &status, 0) == workers[number] && status == SIGKILL);
}

/* A worker that has failed takes no more steps. */
static void await_steps(unsigned int number, u64 steps)
{
	u64 goal = get(&graph.tally->steps[number]) + steps;
	time_t deadline = time(NULL) + STUCK_SECONDS;

	while (get(&graph.tally->steps[number]) < goal) {
		insist(waitpid(-1, NULL, WNOHANG) <= 0 && time(NULL) < deadline);
		usleep(50);
	}
}

static void stop(unsigned int number)
{
	int status;

	kill(workers[number], SIGSTOP);
	insist(waitpid(workers[number], &status, WUNTRACED) == workers[number] &&
	       WIFSTOPPED(status));
}

/* The others may wait for a lock that the stopped one has, so this goes by the clock. */
static void stop_for_a_while(bool past_patience)
{
	unsigned int number = random_below(&random_state, WORKERS);

	stop(number);
	usleep(past_patience ? DARENA_PATIENCE_MS * 1200 : random_below(&random_state, 500));
	kill(workers[number], SIGCONT);
}

static void run(u64 kills)
{
	for (unsigned int number = 0; number < WORKERS; number++)
		start(number);
	for (u64 round = 1; round <= kills; round++) {
		unsigned int victim = random_below(&random_state, WORKERS);

		await_steps(random_below(&random_state, WORKERS),
			    random_below(&random_state, steps_max + 1));
		if (round % KILLS_PER_LONG_STOP == KILLS_PER_LONG_STOP / 10)
			stop_for_a_while(true);
		else if (!random_below(&random_state, 4))
			stop_for_a_while(false);
		end(victim);
		if (round % KILLS_PER_AUDIT == 0) {
			audit(&graph);
			insist(!PATIENTLY(darena_check(graph.arena)));
		}
		start(victim);
	}
	for (unsigned int number = 0; number < WORKERS; number++)
		end(number);
}

static struct darena_stats collect_everything(void)
{
	struct darena_stats stats;

	do
		insist(!darena_collect(graph.arena, NULL));
	while (finalize_all(&graph));
	insist(!darena_check(graph.arena) && !darena_get_stats(graph.arena, &stats, sizeof(stats)));
	return stats;
}

static void settle(u64 kills, u64 seed)
{
	struct darena_stats stats = collect_everything();
	size_t nodes = audit(&graph);

	insist(stats.objects == nodes + 2 && !stats.kept && !stats.entered_threads);
	printf("ok - graph_survives_kills: %llu kills from seed %llu%s; %llu nodes made, %zu left, "
	       "%llu finalized; %llu full and %llu minor collections in %llu pauses, %llu given up\n",
	       kills, seed, darena_flags(graph.arena) & DARENA_BARRIER ? ", with a barrier" : "",
	       graph.tally->ids, nodes, graph.tally->finalized, stats.full_collections,
	       stats.minor_collections, stats.pauses, stats.timeouts);
	for (size_t i = 0; i < ANCHORS; i++)
		darena_store(graph.arena, &graph.anchors[i], 0);
	insist(collect_everything().objects == 2);
}

static u64 number_in(const char *text)
{
	char *end;
	u64 number = strtoull(text, &end, 0);

	insist(end > text && !*end);
	return number;
}

int main(int argc, char **argv)
{
	const char *memory = "memfd";
	u64 kills = 100, seed = 0;
	u32 flags = 0;
	int option;

	while ((option = getopt(argc, argv, "bm:k:n:s:p:w:")) != -1) {
		if (option == 'b') {
			flags |= DARENA_BARRIER;
		} else if (option == 'm') {
			memory = optarg;
		} else if (option == 'k') {
			kills = number_in(optarg);
		} else if (option == 'n') {
			steps_max = number_in(optarg);
		} else if (option == 's') {
			seed = number_in(optarg);
		} else if (option == 'p') {
			other_program = optarg;
		} else if (option == 'w') {
			graph = open_graph(open_in(WORKER_FD, 0));
			rewire(&graph, number_in(optarg) % WORKERS, number_in(optarg), UINT64_MAX);
		} else {
			return 2;
		}
	}
	random_state = (seed * 2 + 1) * 0x9E3779B97F4A7C15ULL;
	graph = open_graph(create(memory, flags | (seed % 2 ? DARENA_SCRIBBLE : 0)));
	run(kills);
	settle(kills, seed);
	darena_close(graph.arena);
	return 0;
}
