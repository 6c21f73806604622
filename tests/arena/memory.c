// SPDX-License-Identifier: MIT
/* How much memory an arena needs, touches and gives back. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "kills.h"
#include "offsets.h"
#include "rig.h"

#define GIB (1024 * MIB)

static u64 resident_bytes(const void *base, size_t size)
{
	unsigned char *pages = malloc(size / PAGE);
	u64 count = 0;

	assert_return_code(mincore((void *)base, size, pages), errno);
	for (size_t i = 0; i < size / getpagesize(); i++)
		count += pages[i] & 1;
	free(pages);
	return count * getpagesize();
}

static void verify_fit(u64 bytes, u32 flags)
{
	u64 capacity = darena_capacity_for(bytes);
	darena_t *arena = open_arena(new_region(capacity), DARENA_CREATE | flags);

	assert_non_null(darena_malloc(arena, bytes));
	assert_in_range(capacity, bytes, bytes + bytes / 32 + 8 * getpagesize());
	clean_up(NULL);
}

TEST(arena_capacity_for_an_object_holds_it)
{
	const u64 tebibyte = 1ULL << 40;
	uint64_t seed = first_seed();

	for (u64 bytes = 0; bytes < 300 * KIB; bytes += PAGE / 2 + bytes % 2)
		verify_fit(bytes, DARENA_GUARD);
	for (unsigned int i = 0; i < scaled(100, 3000); i++)
		verify_fit(log_uniform(&seed, 1, 200 * MIB), i % 2 ? DARENA_GUARD : 0);
	verify_fit(20000000, 0);
	assert_in_range(darena_capacity_for(tebibyte / 100 * 98), tebibyte / 100 * 98, tebibyte);
	assert_int_equal(darena_capacity_for(tebibyte / 100 * 99), 0);
	assert_int_equal(darena_capacity_for(~0ULL), 0);
}

/* The file has its name until it is removed. /tmp is often in memory. */
static int new_file(char *path, size_t size)
{
	int fd = mkstemp(path);

	assert_return_code(fd, errno);
	assert_return_code(ftruncate(fd, (off_t)size), errno);
	return fd;
}

static void verify_cheap(char *base, size_t size)
{
	darena_t *arena = open_arena((struct region){ base, size, -1 }, DARENA_CREATE);

	assert_non_null(darena_malloc(arena, 16));
	assert_in_range(resident_bytes(base, size), 1, 8 * MIB - 1);
	close_arena(arena);
}

TEST(arena_of_a_gibibyte_starts_with_little_resident)
{
	char *anonymous = mmap(NULL, GIB, PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	char named[] = "/dev/shm/arena-XXXXXX", removed[] = "/dev/shm/arena-XXXXXX";
	struct region region = map_file(new_file(removed, GIB), GIB);

	unlink(removed);
	verify_cheap(region.base, GIB);
	verify_cheap(map_file(new_file(named, GIB), GIB).base, GIB);
	unlink(named);
	verify_cheap(new_region(GIB).base, GIB);
	assert_true(anonymous != MAP_FAILED);
	verify_cheap(anonymous, GIB);
	munmap(anonymous, GIB);
}

static void verify_data_on_disk_is_safe(size_t size, size_t place, bool named)
{
	char path[] = "/var/tmp/arena-XXXXXX";
	int fd = new_file(path, size);
	struct region region = map_file(fd, size);
	darena_t *arena;
	dstatus_t status;
	bool cached;

	assert_int_equal(pwrite(fd, "x", 1, (off_t)place), 1);
	assert_return_code(fsync(fd), errno);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	cached = resident_bytes(region.base, size);
	if (!named)
		unlink(path);
	status = darena_open_region(region.base, size, DARENA_CREATE, &arena);
	unlink(path);
	assert_status(status, CORRUPTED_DATA);
	assert_true(is_filled(region.base, 0, PAGE));
	if (cached)
		skip();
}

TEST(arena_create_leaves_a_file_with_uncached_data_alone)
{
	verify_data_on_disk_is_safe(64 * MIB, 64 * MIB - 1, true);
	verify_data_on_disk_is_safe(64 * MIB, 50 * MIB, false);
	verify_data_on_disk_is_safe(MIB, MIB - 1, true);
}

TEST(arena_create_does_not_read_a_file_that_has_no_blocks)
{
	char path[] = "/var/tmp/arena-XXXXXX";
	struct region region = map_file(new_file(path, GIB), GIB);
	struct statfs system;

	assert_return_code(statfs(path, &system), errno);
	if (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC)
		open_arena(region, DARENA_CREATE);
	unlink(path);
	if (!*region.base)
		skip();
	assert_in_range(resident_bytes(region.base, GIB), 1, GIB / 8);
}

TEST(arena_trim_returns_what_holds_no_object)
{
	struct region region = new_region(64 * MIB);
	darena_t *arena = open_arena(region, DARENA_CREATE);
	char *kept_small = memset(darena_malloc(arena, 100), 1, 100), *kept_large = NULL;
	void *objects[2000];
	u64 before, returned;

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		objects[i] = darena_calloc(arena, 1, 16 + i * 16);
		if (i == ARRAY_SIZE(objects) / 2)
			kept_large = memset(darena_malloc(arena, 9 * PAGE), 2, 9 * PAGE);
	}
	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		darena_free(arena, objects[i]);
	assert_ok(darena_check(arena));
	before = resident_bytes(region.base, region.size);
	assert_ok(darena_trim(arena, &returned));
	assert_int_equal(resident_bytes(region.base, region.size), before - returned);
	assert_in_range(before - returned, 1, 400 * KIB);
	assert_ok(darena_trim(arena, &returned));
	assert_int_equal(returned, 0);
	assert_true(is_filled(kept_small, 1, 100) && is_filled(kept_large, 2, 9 * PAGE));
	assert_int_equal(stats_of(arena).objects, 2);
	assert_all_can_be_reused(arena);
}

/* Then the machine's pages straddle the arena's. */
TEST(arena_trim_spares_the_neighbours_in_an_unaligned_region)
{
	struct region region = new_region(MIB);
	darena_t *arena = open_arena((struct region){ region.base + 48, MIB - 48, -1 },
				     DARENA_CREATE);
	char *runs[3];
	u64 returned;

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		runs[i] = memset(darena_malloc(arena, 40 * PAGE), 7, 40 * PAGE);
	assert_ok(darena_trim(arena, NULL));
	darena_free(arena, runs[1]);
	assert_ok(darena_trim(arena, &returned));
	assert_in_range(returned, 16 * PAGE, 39 * PAGE);
	assert_true(is_filled(runs[0], 7, 40 * PAGE) && is_filled(runs[2], 7, 40 * PAGE));
}

TEST(arena_trim_says_why_it_cannot)
{
	struct region region = new_region(256 * KIB), private = new_region(256 * KIB);
	darena_t *arena = open_arena(region, DARENA_CREATE);
	char *object = memset(darena_malloc(arena, 40 * PAGE), 7, 40 * PAGE);
	u64 returned = 1;

	assert_status(darena_trim(NULL, &returned), NULL_DATA);
	assert_int_equal(returned, 0);
	assert_status(darena_trim(open_arena(region, DARENA_READ_ONLY), NULL), PERMISSION_DENIED);
	assert_ptr_equal(mmap(private.base, private.size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 private.base);
	assert_status(darena_trim(open_arena(private, DARENA_CREATE), NULL), NOT_SUPPORTED);
	memset(region.base + USED, 0, 8);
	assert_status(darena_trim(arena, NULL), CORRUPTED_DATA);
	assert_true(is_filled(object, 7, 40 * PAGE));
}

TEST(arena_trim_loses_nothing_among_workers_and_kills)
{
	kill_workers(new_arena(8 * MIB), scaled(60, 2000), work_and_trim);
}

int run_memory_tests(void)
{
	const struct CMUnitTest tests[] = {
		CASE(arena_capacity_for_an_object_holds_it),
		CASE(arena_of_a_gibibyte_starts_with_little_resident),
		CASE(arena_create_leaves_a_file_with_uncached_data_alone),
		CASE(arena_create_does_not_read_a_file_that_has_no_blocks),
		CASE(arena_trim_returns_what_holds_no_object),
		CASE(arena_trim_spares_the_neighbours_in_an_unaligned_region),
		CASE(arena_trim_says_why_it_cannot),
		CASE(arena_trim_loses_nothing_among_workers_and_kills),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
