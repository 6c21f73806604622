// SPDX-License-Identifier: MIT
/* Who pays for an elastic heap's pages, and what happens when they cannot. */
#include <sys/wait.h>

#include "rig_memory.h"

#define CONSOLE_LEVEL "/proc/sys/kernel/printk"
#define LIMIT "24M"

static u64 charged(void)
{
	return number_in(cgroup_file("memory.current"), "");
}

static u64 oom_kills(void)
{
	return number_in("/proc/vmstat", "oom_kill ");
}

ELASTIC_TEST(pages_are_charged_to_the_cgroup_that_touches_them)
{
	D_HEAP_POINTER heap = create(32 * MIB);
	u8 *mapping = map_heap(heap, 0);

	touch(mapping, 8 * MIB);
	IN_CHILD() {
		enter_cgroup("max");
		touch(mapping, 12 * MIB);
		assert_ok(DWriteHeap(heap, 12 * MIB, mapping, 4 * MIB));
	}
	assert_charged(8 * MIB);
	assert_ok(DUnmapHeap(mapping, 32 * MIB));
	assert_ok(DCloseHeap(heap));
	assert_charged(0);
}

ELASTIC_TEST(commit_past_the_cgroups_limit_fails_and_kills_nobody)
{
	u64 kills = oom_kills();
	D_HEAP_POINTER heap;

	enter_cgroup(LIMIT);
	assert_status(try_create(32 * MIB, DHEAP_COMMIT), OUT_OF_MEMORY);
	assert_status(try_create(32 * MIB, DHEAP_COMMIT | DHEAP_SMALL_PAGES), OUT_OF_MEMORY);
	assert_true(stores_are_empty());

	heap = create_with(16 * MIB, DHEAP_COMMIT);
	assert_true(charged() >= 16 * MIB);
	assert_ok(DWriteHeap(heap, 16 * MIB - 1, "x", 1));
	assert_status(DResizeHeap(heap, 32 * MIB), OUT_OF_MEMORY);
	assert_int_equal(stat_of(heap).capacity, 16 * MIB);
	assert_int_equal(resident(heap), 16 * MIB);
	assert_int_equal(stats_now().elastic_reserved, RESERVED(16 * MIB));
	assert_int_equal(map_heap(heap, 0)[16 * MIB - 1], 'x');
	assert_int_equal(oom_kills(), kills);
}

ELASTIC_TEST_WITH(commit_past_the_machines_memory_fails_and_kills_nobody, "elastic_max_mb=100000")
{
	u64 kills = oom_kills();

	assert_status(try_create(machine_bytes(), DHEAP_COMMIT), OUT_OF_MEMORY);
	assert_true(stores_are_empty());
	assert_int_equal(oom_kills(), kills);
}

ELASTIC_TEST(a_cgroup_without_room_for_a_huge_page_gets_small_ones)
{
	D_HEAP_POINTER heap = create(4 * MIB);
	u8 *mapping = map_heap(heap, 0);
	u64 kills = oom_kills();

	IN_CHILD() {
		enter_cgroup("1536K");
		mapping[0] = 1;
	}
	assert_in_range(resident(heap), PAGE, MIB);
	assert_int_equal(oom_kills(), kills);
}

/* The OOM killer's report has a call trace, which would fail the run. Warnings still panic. */
static u64 victims_of(void (*scene)(int way), int way)
{
	char *level = read_file(CONSOLE_LEVEL);
	u64 kills = oom_kills();

	assert_int_equal(write_file(CONSOLE_LEVEL, "4"), 0);
	scene(way);
	assert_int_equal(write_file(CONSOLE_LEVEL, level), 0);
	assert_true(stores_are_empty());
	free(level);
	return oom_kills() - kills;
}

enum {
	BY_MAPPING,
	BY_CALLS,
	WAYS
};

static void fill(u64 size, int way)
{
	D_HEAP_POINTER heap = create(size);

	if (way == BY_MAPPING)
		touch(map_heap(heap, 0), size);
	for (u64 at = 0; way == BY_CALLS && at < size; at += PAGE)
		assert_ok(DWriteHeap(heap, at, "x", 1));
}

static void write_past_the_limit(int way)
{
	pid_t job;

	IN_BACKGROUND(job) {
		enter_cgroup(LIMIT);
		fill(200 * MIB, way);
	}
	assert_int_equal(WTERMSIG(wait_status(job)), SIGKILL);
}

ELASTIC_TEST(a_job_that_writes_past_its_cgroups_limit_is_killed)
{
	for (int way = 0; way < WAYS; way++)
		assert_int_equal(victims_of(write_past_the_limit, way), 1);
}

static void need_the_holders_memory(int way)
{
	/* oom_score_adj counts for nothing in a cgroup of fewer than 1,000 pages. */
	const char *limit = PAGE == 4096 ? LIMIT : "96M";
	u64 size = PAGE == 4096 ? 16 * MIB : 64 * MIB;
	pid_t holder, asker;
	int status;

	IN_HOLDER(holder) {
		enter_cgroup(limit);
		assert_int_equal(write_file("/proc/self/oom_score_adj", "1000"), 0);
		fill(size, way);
		/* So that the asker runs during this exit only if the exit sleeps. */
		schedule_on(0, 0, SCHED_FIFO);
	}
	IN_BACKGROUND(asker) {
		schedule_on(0, 0, SCHED_OTHER);
		enter_cgroup(limit);
		touch(map_fd(-1, size, MAP_PRIVATE | MAP_ANONYMOUS), size);
	}
	status = wait_status(asker);
	assert_true(!status || WTERMSIG(status) == SIGKILL);
	assert_int_equal(WTERMSIG(wait_status(holder)), SIGKILL);
}

/*
 * The kernel may choose again once the victim's address space is gone, which is just before its
 * files close. So a second victim is possible, as with a memfd; a late free would make it certain.
 */
ELASTIC_TEST(the_oom_killers_victim_frees_its_heap_in_its_own_exit)
{
	u64 rounds = scaled(8, 100), victims = 0;

	for (u64 round = 0; round < rounds; round++)
		victims += victims_of(need_the_holders_memory, (int)round % WAYS);
	assert_in_range(victims, rounds, rounds + rounds / 2);
}
