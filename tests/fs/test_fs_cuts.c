// SPDX-License-Identifier: MIT
/* Cutting a file and punching holes in it, also while another process uses it. */
#include <stdatomic.h>

#include "kinds.h"

TEST(a_cut_gives_back_what_was_allocated_past_the_end)
{
	int fd;

	mount_shm("");
	fd = open_kind(ON_MOUNT, 0);
	assert_done(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, HUGE_PAGE));
	assert_int_equal(write(fd, "x", 1), 1);
	assert_done(ftruncate(fd, 1));
	assert_int_equal(resident_in(fd), PAGE);
}

/* The racer faults as soon as the punch unmaps the page, and then wants the lock of the split. */
TEST(a_hole_gives_its_room_back_while_another_process_uses_the_same_huge_page)
{
	unsigned int freed = 0, rounds = 20;
	atomic_uint *stores = shared_memory(sizeof(*stores));

	need_huge_pages();
	mount_shm("");
	for (unsigned int round = 0; round < rounds; round++) {
		int file = open_kind(ON_MOUNT, HUGE_PAGE);
		u8 *bytes = map_fd(file, HUGE_PAGE, MAP_SHARED | MAP_POPULATE);
		pid_t racer;

		*stores = 0;
		assert_int_equal(huge_part_of(file, HUGE_PAGE), HUGE_PAGE);
		IN_BACKGROUND(racer) {
			schedule_on(0, 1, SCHED_OTHER);
			for (;; ++*stores)
				*(volatile u8 *)bytes = 1;
		}
		WAIT_UNTIL(*stores > 1);
		assert_done(punch(file, HUGE_PAGE / 2, PAGE));
		freed += resident_in(file) == HUGE_PAGE - PAGE;
		kill_and_reap(racer);
		assert_done(munmap(bytes, HUGE_PAGE));
		assert_done(close(file));
	}
	/* A punch does not wait for long, and the host may stop the racer within a fault. */
	assert_in_range(freed, rounds / 2, rounds);
}

/* The file never holds a zero, and whole pages are cut off, which zeroes nothing in place. */
TEST(a_read_beside_a_rewrite_sees_no_byte_that_the_file_never_held)
{
	static u8 ones[16 * PAGE], found[sizeof(ones)];
	atomic_uint *rewrites = shared_memory(sizeof(*rewrites));
	pid_t writer;
	int file;

	mount_shm("");
	file = open_kind(ON_MOUNT, 0);
	memset(ones, 1, sizeof(ones));
	IN_BACKGROUND(writer) {
		for (;; ++*rewrites) {
			assert_int_equal(pwrite(file, ones, sizeof(ones), 0), sizeof(ones));
			assert_done(ftruncate(file, 0));
		}
	}
	while (*rewrites < scaled(500, 100000)) {
		ssize_t size = pread(file, found, sizeof(found), 0);

		assert_done(size);
		assert_null(memchr(found, 0, size));
	}
	kill_and_reap(writer);
}
