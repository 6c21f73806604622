// SPDX-License-Identifier: MIT
/* Which pages a file or an elastic heap gets: how many, how large, and from which node. */
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kinds.h"

#define SIZE (2 * HUGE_PAGE)
#define SPARSE_SIZE (48 * MIB)
#define SPARSE_PAGES (SPARSE_SIZE / PAGE)

enum way {
	STORE,
	LOAD,
	PWRITE,
	FALLOCATE,
};

/* First @dense bytes, then @used bytes of each @stride, up to @end. No stride means at random. */
static const struct pattern {
	size_t dense, used, stride, end;
} patterns[] = {
	{ 0, 1, 8 * KIB, 6 * MIB },
	{ 0, 1, 64 * KIB, 16 * MIB },
	{ 0, 1, 2 * MIB, SPARSE_SIZE },
	{ 0, 1, 4 * MIB, SPARSE_SIZE },
	{ 0, 1, 0, SPARSE_SIZE },
	{ 0, 2 * MIB / 10, 2 * MIB, 16 * MIB },
	{ 0, 2 * MIB / 3, 2 * MIB, 16 * MIB },
	{ 64 * KIB, 1, 64 * KIB, 16 * MIB },
	{ 2 * MIB + PAGE, 1, 2 * MIB, SPARSE_SIZE },
	{ 6 * MIB, 1, 256 * KIB, SPARSE_SIZE },
};

static void use_page(enum way way, int fd, volatile u8 *mapping, size_t at)
{
	if (way == STORE)
		mapping[at] = 1;
	else if (way == LOAD)
		assert_int_equal(mapping[at], 0);
	else if (way == PWRITE)
		assert_int_equal(pwrite(fd, "x", 1, (off_t)at), 1);
	else
		assert_done(fallocate(fd, 0, (off_t)at, 100));
}

/* Returns what tmpfs would have resident: the pages that were used. */
static u64 follow(const struct pattern *pattern, enum way way, int fd)
{
	u8 *mapping = map_file(fd, SPARSE_SIZE);
	bool used[SPARSE_PAGES] = { 0 };
	u64 bytes = 0;

	for (size_t step = 0; step < (pattern->stride ? pattern->end : 300 * PAGE); step += PAGE) {
		size_t at = pattern->stride ? step : random_below(pattern->end);

		if (pattern->stride && at >= pattern->dense &&
		    at % pattern->stride >= pattern->used)
			continue;
		use_page(way, fd, mapping, at);
		bytes += used[at / PAGE] ? 0 : PAGE;
		used[at / PAGE] = true;
	}
	assert_done(munmap(mapping, SPARSE_SIZE));
	return bytes;
}

TEST_BOTH_KINDS(sparse_use_takes_at_most_twice_the_memory_of_tmpfs)
{
	seed_stream(0);
	for (size_t i = 0; i < COUNT(patterns); i++) {
		for (enum way way = STORE; way <= (kind == ON_MOUNT ? FALLOCATE : PWRITE); way++) {
			int fd = open_kind(kind, SPARSE_SIZE);
			u64 used = follow(&patterns[i], way, fd);
			u64 allowed = 2 * used + (patterns[i].dense ? 4 * MIB : 0);

			if (resident_in(fd) > allowed)
				fail_msg("pattern %zu, way %d: %llu bytes for %llu", i, way,
					 resident_in(fd), used);
			assert_done(close(fd));
		}
	}
}

TEST_BOTH_KINDS(a_header_takes_what_it_takes_on_tmpfs)
{
	for (enum way way = STORE; way <= PWRITE; way++) {
		int fd = open_kind(kind, 8 * MIB);
		u8 *mapping = map_file(fd, 8 * MIB);

		for (size_t at = 0; at < 4 * PAGE; at += PAGE) {
			use_page(way, fd, mapping, at);
			assert_int_equal(resident_in(fd), at + PAGE);
		}
	}
}

TEST_BOTH_KINDS(a_fill_in_any_order_ends_in_huge_pages)
{
	/* Odd steps, modulo the number of pages: forwards, backwards and all over. */
	static const size_t steps[] = { 1, SIZE / PAGE - 1, 397 };

	need_huge_pages();
	for (size_t i = 0; i < 2 * COUNT(steps); i++) {
		int fd = open_kind(kind, SIZE);
		u8 *mapping = map_file(fd, SIZE), value = i % 2;
		size_t step = steps[i / 2];

		for (size_t done = 0, page = step == 1 ? 0 : step; done < SIZE / PAGE; done++) {
			mapping[page * PAGE + page] = value;
			page = (page + step) % (SIZE / PAGE);
		}
		assert_int_equal(huge_part_of(fd, SIZE), SIZE);
		for (size_t page = 0; page < SIZE / PAGE; page++)
			assert_int_equal(mapping[page * PAGE + page], value);
	}
}

/* A fill would get the same pages in the end, but never maps its first ones as one. */
static void assert_huge_at_once(u8 *mapping)
{
	mapping[0] = mapping[HUGE_PAGE] = 1;
	assert_int_equal(mapping_bytes(mapping, "FilePmdMapped:"), SIZE);
}

TEST_BOTH_KINDS(huge_pages_come_at_once_for_a_range_that_is_to_be_filled)
{
	u8 *mapping;
	int fd;

	need_huge_pages();
	assert_huge_at_once(map_fd(open_kind(kind, SIZE), SIZE, MAP_SHARED | MAP_POPULATE));

	mapping = map_file(open_kind(kind, SIZE), SIZE);
	assert_done(madvise(mapping, SIZE, MADV_HUGEPAGE));
	assert_huge_at_once(mapping);

	fd = open_kind(kind, SIZE);
	assert_int_equal(write(fd, mapping, SIZE), SIZE);
	assert_huge_at_once(map_file(fd, SIZE));

	fd = kind == ON_MOUNT ? open_kind(kind, 0) :
				export_heap(create_with(SIZE, DHEAP_ELASTIC | DHEAP_COMMIT), 0);
	if (kind == ON_MOUNT)
		assert_done(fallocate(fd, 0, 0, SIZE));
	assert_huge_at_once(map_file(fd, SIZE));
}

static void assert_fill_is_exact(int fd, int advice)
{
	u8 *mapping = map_file(fd, SIZE);

	assert_done(madvise(mapping, SIZE, advice));
	touch(mapping, HUGE_PAGE + 5 * PAGE);
	assert_int_equal(resident_in(fd), HUGE_PAGE + 5 * PAGE);
}

TEST_BOTH_KINDS(a_program_can_ask_for_small_pages)
{
	need_huge_pages();
	for (int i = 0; i < 3; i++) {
		static const int advice[] = { MADV_RANDOM, MADV_NOHUGEPAGE, MADV_NORMAL };
		int fd = open_kind(kind, SIZE);

		assert_done(prctl(PR_SET_THP_DISABLE, advice[i] == MADV_NORMAL, 0, 0, 0));
		assert_fill_is_exact(fd, advice[i]);
		assert_done(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0));
		assert_int_equal(huge_part_of(fd, HUGE_PAGE), 0);
	}
}

TEST_BOTH_KINDS(under_a_cgroups_limit_a_fill_gets_no_page_that_it_did_not_touch)
{
	need_huge_pages();
	for (int high = 0; high < 2; high++) {
		int fd = open_kind(kind, SIZE);

		enter_cgroup(high ? "max" : "64M");
		assert_int_equal(write_file(cgroup_file("memory.high"), high ? "64M" : "max"), 0);
		assert_fill_is_exact(fd, MADV_NORMAL);
		assert_int_equal(huge_part_of(fd, HUGE_PAGE), HUGE_PAGE);
	}
}

TEST(a_range_that_is_only_allocated_is_a_hole_until_it_is_written)
{
	u8 byte = 1;
	int fd;

	mount_shm("");
	fd = open_kind(ON_MOUNT, 0);
	assert_done(fallocate(fd, 0, 0, SIZE + PAGE));
	assert_int_equal(pread(fd, &byte, 1, PAGE), 1);
	assert_int_equal(byte, 0);
	assert_errno(lseek(fd, 0, SEEK_DATA), ENXIO);
	assert_int_equal(lseek(fd, 5, SEEK_HOLE), 5);
	drop_caches();
	assert_int_equal(resident_in(fd), SIZE + PAGE);

	assert_int_equal(pwrite(fd, "x", 1, SIZE), 1);
	assert_int_equal(lseek(fd, 0, SEEK_DATA), SIZE);
	map_file(fd, SIZE)[0] = 1;
	assert_int_equal(lseek(fd, 0, SEEK_DATA), 0);
	assert_in_range(lseek(fd, 0, SEEK_HOLE), PAGE, HUGE_PAGE);
}

TEST(an_access_past_the_end_gives_sigbus_although_pages_are_allocated_there)
{
	mount_shm("");
	for (enum way way = STORE; way <= LOAD; way++) {
		int fd = open_kind(ON_MOUNT, 0);
		u8 *mapping = map_file(fd, SIZE);

		assert_done(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, SIZE));
		assert_int_equal(pwrite(fd, "x", 1, 2 * PAGE), 1);
		use_page(way, fd, mapping, 0);
		assert_true(store_faults(mapping + 3 * PAGE, 1));
		assert_false(store_faults(mapping + 2 * PAGE, 1));
	}
}

TEST(an_access_past_the_end_gives_sigbus_in_a_huge_page_that_could_not_be_split)
{
	int fd, ends[2];

	mount_shm("");
	fd = open_kind(ON_MOUNT, SIZE);
	assert_done(pipe(ends));
	assert_int_equal(vmsplice(ends[1],
				  &(struct iovec){ map_fd(fd, SIZE, MAP_SHARED | MAP_POPULATE), 1 },
				  1, 0),
			 1);
	assert_done(ftruncate(fd, 3 * PAGE));
	for (enum way way = STORE; way <= LOAD; way++) {
		u8 *mapping = map_file(fd, SIZE);

		use_page(way, fd, mapping, way * PAGE);
		assert_true(store_faults(mapping + 3 * PAGE, 1));
	}
}

static void assert_on_node(const u8 *mapping, size_t size, int node)
{
	for (size_t at = 0; at < size; at += PAGE) {
		(void)*(const volatile u8 *)(mapping + at);
		assert_int_equal(node_of(mapping + at), node);
	}
}

/* As numactl --file does it: the mapping is gone before any page comes. */
static void set_policy(int fd, size_t start, size_t size, int mode, unsigned long nodes)
{
	u8 *mapping = map_file(fd, start + size);

	assert_done(bind_to(mapping + start, size, mode, nodes, 0));
	assert_done(munmap(mapping, start + size));
}

TEST_BOTH_KINDS(pages_come_from_the_nodes_asked_for_whoever_touches_them)
{
	const size_t start = 5 * PAGE, size = SIZE + 2 * PAGE, total = 2 * SIZE;

	need_two_nodes();
	for (enum way way = STORE; way <= (kind == ON_MOUNT ? FALLOCATE : PWRITE); way++) {
		int fd = open_kind(kind, total), mode = way % 2 ? MPOL_PREFERRED : MPOL_BIND, found;
		u8 *mapping;

		set_policy(fd, start, size, mode, 2);
		IN_CHILD() {
			if (way == FALLOCATE)
				assert_done(fallocate(fd, 0, 0, total));
			mapping = map_file(fd, total);
			for (size_t at = 0; at < total; at += PAGE)
				use_page(way, fd, mapping, at);
		}
		mapping = map_file(fd, total);
		assert_on_node(mapping, start, 0);
		assert_on_node(mapping + start, size, 1);
		assert_on_node(mapping + start + size, total - start - size, 0);
		assert_done(
			syscall(SYS_get_mempolicy, &found, NULL, 0, mapping + start, MPOL_F_ADDR));
		assert_int_equal(found, mode);
	}
}

TEST_BOTH_KINDS(interleaved_pages_take_turns)
{
	int fd = open_kind(kind, SIZE);
	u8 *mapping = map_file(fd, SIZE);

	need_two_nodes();
	set_policy(fd, 0, SIZE, MPOL_INTERLEAVE, 3);
	touch(mapping, SIZE);
	for (size_t at = PAGE; at < SIZE; at += PAGE)
		assert_int_equal(node_of(mapping + at), !node_of(mapping + at - PAGE));
}

static void assert_lost(int fd, u8 *mapping, off_t at)
{
	int ends[2];
	u8 bytes[2];

	assert_errno(pread(fd, bytes, 1, at), EIO);
	assert_errno(pwrite(fd, "x", 1, at), EIO);
	assert_int_equal(pread(fd, bytes, 2, at - 1), 1);
	assert_done(pipe(ends));
	assert_errno(splice(fd, &(loff_t){ at }, ends[1], NULL, 1, 0), EIO);
	assert_int_equal(lseek(fd, at, SEEK_DATA), at);
	assert_int_equal(signal_from_reading(mapping + at), SIGBUS);
}

/* Newer kernels tell the caller at once that its page is gone. */
static void carry_on(int signal_number)
{
}

TEST_BOTH_KINDS(a_poisoned_page_is_recovered_and_gives_eio_until_it_is_punched)
{
	static const size_t sizes[] = { 3 * PAGE, SIZE };

	if (madvise(NULL, 0, MADV_HWPOISON))
		skip_test("this kernel does not handle memory failure");
	for (size_t i = 0; i < COUNT(sizes); i++) {
		int fd = open_kind(kind, sizes[i]);
		u8 *mapping = map_file(fd, sizes[i]);

		memset(mapping, 7, sizes[i]);
		clear_kernel_log();
		signal(SIGBUS, carry_on);
		assert_done(madvise(mapping + PAGE, PAGE, MADV_HWPOISON));
		signal(SIGBUS, SIG_DFL);
		assert_true(kernel_logged(": Recovered"));
		assert_lost(fd, mapping, PAGE);
		assert_null(memchr(mapping + 2 * PAGE, 0, sizes[i] - 2 * PAGE));

		assert_done(punch(fd, PAGE, PAGE - 1));
		assert_lost(fd, mapping, PAGE);
		assert_done(punch(fd, PAGE, PAGE));
		assert_bytes(map_file(fd, sizes[i]) + PAGE, PAGE, 0);
	}
}
