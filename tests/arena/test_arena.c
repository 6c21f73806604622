// SPDX-License-Identifier: MIT
/* Arenas in real heaps, in the guest. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "kills.h"
#include "rig.h"

#define NAME "arena"

static D_HEAP_POINTER heap;
static darena_t *arena;

static int load_module(void **state)
{
	int fd = open("/dmemory.ko", O_RDONLY | O_CLOEXEC);
	long result = syscall(SYS_finit_module, fd, "", 0);

	(void)state;
	close(fd);
	return (int)result;
}

static int unload_module(void **state)
{
	int fd;

	(void)state;
	if (DSTATUS_IS_OK(dmemory_fd(&fd)))
		close(fd);
	/* The last reference to a file can be dropped a moment after its close. */
	for (int tries = 0; tries < 600; tries++) {
		if (!syscall(SYS_delete_module, "dmemory", O_NONBLOCK))
			return 0;
		usleep(50000);
	}
	return -1;
}

static void create(u64 capacity, u32 flags)
{
	assert_ok(DCreateHeapEx("test", capacity, 0, &heap));
	assert_ok(darena_open(heap, DARENA_CREATE | flags, &arena));
	assert_ok(DShareHeap(heap, NAME, 0600, 0, DHEAP_REPLACE));
}

static int destroy(void **state)
{
	clean_up(state);
	darena_close(arena);
	arena = NULL;
	DCloseHeap(heap);
	return 0;
}

TEST(arena_holds_its_heap_until_closed)
{
	create(0, 0);
	assert_ok(DCloseHeap(heap));
	assert_int_equal(stats_of(arena).size, DHEAP_BLOCK_DATA_SIZE);
	assert_all_can_be_reused(arena);
	assert_ok(DOpenHeap(NAME, 0, &heap));
	darena_close(arena);
	arena = NULL;
	assert_ok(DCloseHeap(heap));
	assert_status(DOpenHeap(NAME, 0, &heap), NOT_FOUND);
}

TEST(arena_refuses_heaps_that_it_cannot_use)
{
	dh_heap_stat_t stat;

	assert_status(darena_open(NULL, 0, &arena), NULL_DATA);
	assert_ok(DCreateHeapEx("test", 0, 0, &heap));
	assert_status(darena_open(heap, 0, NULL), NULL_DATA);
	assert_ok(DWriteHeap(heap, 200000, "text", 4));
	assert_status(darena_open(heap, DARENA_CREATE, &arena), CORRUPTED_DATA);
	assert_ok(DStatHeap(heap, &stat, sizeof(stat)));
	assert_int_equal(stat.holders, 1);
	assert_ok(DCloseHeap(heap));
	assert_status(darena_open(heap, DARENA_CREATE, &arena), HEAP_UNDEFINED);
	assert_null(arena);
}

TEST(arena_is_read_through_a_read_only_handle)
{
	D_HEAP_POINTER reading;
	darena_t *reader;

	create(MIB, DARENA_GUARD);
	assert_ok(darena_set_root(arena, "text", memcpy(darena_malloc(arena, 6), "hello", 6)));
	assert_ok(DOpenHeap(NAME, DHEAP_READ_ONLY, &reading));
	assert_status(darena_open(reading, 0, &reader), PERMISSION_DENIED);
	assert_ok(darena_open(reading, DARENA_READ_ONLY | DARENA_GUARD, &reader));
	assert_string_equal(darena_root(reader, "text"), "hello");
	assert_ok(darena_check(reader));
	darena_close(reader);
	assert_ok(DCloseHeap(reading));
}

/* All but one open the heap by name, and so have it at another address. */
static void start_by_name(darena_t *inherited, unsigned int number, uint64_t seed)
{
	D_HEAP_POINTER named;
	darena_t *own = inherited;

	if (number) {
		require(!DOpenHeap(NAME, 0, &named) && !darena_open(named, 0, &own));
		darena_close(inherited);
	}
	work(own, number, seed);
}

TEST(arena_survives_kills_in_a_default_heap)
{
	create(0, 0);
	kill_workers(arena, scaled(20, 1000), start_by_name);
}

TEST(arena_survives_kills_in_a_large_heap)
{
	create(4 * MIB, 0);
	kill_workers(arena, scaled(20, 1000), start_by_name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(arena_holds_its_heap_until_closed, destroy),
		cmocka_unit_test_teardown(arena_refuses_heaps_that_it_cannot_use, destroy),
		cmocka_unit_test_teardown(arena_is_read_through_a_read_only_handle, destroy),
		cmocka_unit_test_teardown(arena_survives_kills_in_a_default_heap, destroy),
		cmocka_unit_test_teardown(arena_survives_kills_in_a_large_heap, destroy),
	};

	if (getenv("TEST_FILTER"))
		cmocka_set_test_filter(getenv("TEST_FILTER"));
	return cmocka_run_group_tests(tests, load_module, unload_module) != 0;
}
