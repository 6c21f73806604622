// SPDX-License-Identifier: MIT
/* No byte is lost while the kernel moves a page to another place in RAM. */
#include "kinds.h"

#define PLACES 4
#define PLACE ((off_t)HUGE_PAGE)

/* Counts up at the start of each huge page, which migration copies first. */
static void count_by_calls(int fd, volatile bool *done)
{
	for (u32 round = 1, found; !*done; round++) {
		for (off_t at = 0; at < PLACES * PLACE; at += PLACE) {
			assert_int_equal(pread(fd, &found, sizeof(found), at), sizeof(found));
			assert_int_equal(found, round - 1);
			assert_int_equal(pwrite(fd, &round, sizeof(round), at), sizeof(round));
		}
		/* A call that waits for a page keeps it from moving. */
		if (round % 64 == 0)
			usleep(5000);
	}
}

TEST_BOTH_KINDS(no_write_is_lost_while_pages_migrate)
{
	unsigned int goal = scaled(10, 500) * PLACES * (PLACE / PAGE) * (1 + kind);
	int fd = open_kind(kind, PLACES * PLACE);
	u8 *zeros = shared_memory(PLACE), *mapping = map_file(fd, PLACES * PLACE);
	bool *done = shared_memory(sizeof(*done));
	pid_t counter;

	need_two_nodes();
	if (kind == ON_MOUNT)
		start_migration();
	for (off_t at = 0; at < PLACES * PLACE; at += PLACE)
		assert_int_equal(pwrite(fd, zeros, PLACE, at), PLACE);
	IN_BACKGROUND(counter)
		count_by_calls(fd, done);
	for (unsigned int tries = 0; !has_migrated(goal); tries++) {
		assert_true(tries < goal);
		migrate(mapping, PLACES * PLACE);
	}
	*done = true;
	rig_reap(counter);
}
