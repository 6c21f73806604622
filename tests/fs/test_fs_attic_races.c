// SPDX-License-Identifier: MIT
/* Rough treatment of a file on its way to the attic, in it, and on its way back. */
#include <stdatomic.h>

#include "../guest/rig_faults.h"
#include "aside.h"

#define SIZE (2 * MIB)
#define RECORD (32 * KIB) /* of a copy */

enum stage {
	LEAVING,
	AWAY,
	RETURNING,
	STAGES
};

/* From here on nothing else runs until the test sleeps, so a stage lasts until it has acted. */
static void take_the_processor(void)
{
	use_one_processor();
	assert_done(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
				       &(struct sched_param){ 1 }));
}

/* It exits with the open's errno, or with 0 once it has found every byte right. */
static pid_t start_opener(void)
{
	pid_t pid;

	IN_BACKGROUND(pid) {
		int fd = open("left", O_RDONLY);

		if (fd < 0)
			_exit(errno);
		assert_whole(fd, SIZE);
	}
	return pid;
}

/* Brings a new file "left" to @stage. Returns the process that waits for it, or 0. */
static pid_t reach(enum stage stage)
{
	pid_t pid;

	unlink("left");
	WAIT_UNTIL(!stats_now().attic_bytes);
	leave("left", SIZE);
	if (stage == LEAVING) {
		pid = start_setting_aside();
		WAIT_UNTIL(stats_now().attic_bytes > 2 * RECORD);
		assert_in_race(!stats_now().attic_count);
		return pid;
	}
	set_all_aside();
	assert_true(is_aside("left"));
	if (stage == AWAY)
		return 0;
	pid = start_opener();
	WAIT_UNTIL(bytes_used(SHM));
	assert_in_race(stats_now().attic_count);
	return pid;
}

static int outcome_of(pid_t pid)
{
	int status = pid ? wait_status(pid) : 0;

	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

#define AT_EACH_STAGE(name)                                    \
	static void name##_at(enum stage stage, pid_t waiter); \
	TEST(name##_at_each_stage)                             \
	{                                                      \
		afterwards(mend_disk);                         \
		mount_shm_in_place("");                        \
		take_the_processor();                          \
		for (int stage = 0; stage < STAGES; stage++)   \
			name##_at(stage, reach(stage));        \
	}                                                      \
	static void name##_at(enum stage stage, pid_t waiter)

AT_EACH_STAGE(killing_the_one_who_waits_loses_nothing)
{
	if (waiter)
		kill_and_reap(waiter);
	if (stage == RETURNING && is_aside("left"))
		assert_int_equal(bytes_used(SHM), 0);
	assert_intact("left", SIZE);
}

AT_EACH_STAGE(a_write_is_not_lost)
{
	int fd = open("left", O_RDWR);
	char text[4];

	assert_whole(fd, SIZE);
	assert_int_equal(outcome_of(stage == RETURNING ? waiter : 0), 0);
	assert_int_equal(pwrite(fd, "new", 4, 0), 4);
	close(fd);
	set_all_aside();
	assert_int_equal(outcome_of(stage == LEAVING ? waiter : 0), 0);
	assert_true(is_aside("left"));
	fd = open("left", O_RDONLY);
	assert_int_equal(read(fd, text, 4), 4);
	assert_string_equal(text, "new");
	close(fd);
}

AT_EACH_STAGE(an_unlink_leaves_no_copy)
{
	assert_done(unlink("left"));
	assert_int_equal(outcome_of(waiter), 0);
	await_copies(0);
	assert_int_equal(bytes_used(SHM), 0);
}

AT_EACH_STAGE(a_full_disk_loses_nothing)
{
	fill_disk(100, 0);
	assert_int_equal(outcome_of(waiter), 0);
	assert_intact("left", SIZE);
	assert_done(unlink(ATTIC_FILLER));
	sync();
}

AT_EACH_STAGE(a_disk_that_breaks_loses_nothing)
{
	int error;

	break_disk();
	error = outcome_of(waiter);
	assert_true(!error || error == EIO);
	if (is_aside("left"))
		assert_errno(open("left", O_RDONLY), EIO);
	else if (stage == LEAVING)
		assert_int_equal(info_of_file("left").attic_failure, DMEMORY_ATTIC_IO_ERROR);
	mend_disk();
	assert_intact("left", SIZE);
}

AT_EACH_STAGE(a_frozen_disk_does_not_hold_up_an_open)
{
	freeze_disk();
	assert_intact("left", SIZE);
	thaw_disk();
	assert_int_equal(outcome_of(waiter), 0);
	await_copies(0);
}

AT_EACH_STAGE(the_disk_unmounts)
{
	unmount_disk();
	assert_int_equal(outcome_of(waiter), 0);
	mount_disk();
	assert_intact("left", SIZE);
}

/* A shutdown kills every process, and then does this to a disk that it cannot unmount. */
AT_EACH_STAGE(the_disk_becomes_read_only)
{
	if (waiter)
		kill_and_reap(waiter);
	WAIT_UNTIL(!mount(NULL, ATTIC, NULL, MS_REMOUNT | MS_RDONLY, NULL));
	assert_intact("left", SIZE);
	assert_done(mount(NULL, ATTIC, NULL, MS_REMOUNT, NULL));
}

/* The library's descriptor would keep the module, so only children use the library. */
TEST_WITH(an_unmount_and_an_unload_at_each_stage_leave_nothing, NULL)
{
	take_the_processor();
	for (int stage = 0; stage < STAGES; stage++) {
		pid_t child;

		assert_int_equal(load_module(""), 0);
		IN_BACKGROUND(child) {
			pid_t waiter;

			take_the_processor();
			mount_shm_in_place("");
			waiter = reach(stage);
			assert_done(chdir("/"));
			assert_done(umount2(SHM, MNT_DETACH));
			if (waiter)
				kill_and_reap(waiter);
		}
		/* A child that missed its race passes that on. */
		child = outcome_of(child);
		if (child)
			_exit(child);
		WAIT_UNTIL(unload_module() == 0);
		await_copies(0);
	}
}

TEST_WITH(a_frozen_disk_delays_only_those_who_wait_for_room, "scan_ms=10")
{
	pid_t asker;

	afterwards(mend_disk);
	mount_shm("size=512k,linger=0");
	mount_at("dmemory", OTHER, "linger=0");
	freeze_disk();
	abandon("one", SEGMENT);
	abandon("other", SEGMENT);
	IN_BACKGROUND(asker)
		create_file("killed", SEGMENT);
	WAIT_UNTIL(!access("killed", F_OK) && state_of_process(asker) == 'D');
	kill_and_reap(asker);
	IN_BACKGROUND(asker)
		make_segment("patient", SEGMENT);

	make_segment(OTHER "/new", SEGMENT);
	abandon(OTHER "/sem.mp-abcd1234", SEGMENT);
	WAIT_UNTIL(access(OTHER "/sem.mp-abcd1234", F_OK));
	await_scans(2);
	assert_done(umount(OTHER));
	assert_intact("one", SEGMENT);
	assert_int_equal(stats_now().gc_set_aside, 0);
	assert_int_equal(waitpid(asker, NULL, WNOHANG), 0);

	thaw_disk();
	rig_reap(asker);
	assert_intact("patient", SEGMENT);
	assert_intact("other", SEGMENT);
}

TEST_WITH(a_frozen_disk_does_not_hold_up_an_unload, NULL)
{
	afterwards(mend_disk);
	assert_int_equal(load_module("scan_ms=10"), 0);
	IN_CHILD() {
		mount_shm("linger=0");
		leave_aside("away", SEGMENT);
		freeze_disk();
		abandon("waiting", SEGMENT);
		WAIT_UNTIL(info_of_file("waiting").kept == DMEMORY_KEPT_SET_ASIDE);
	}
	WAIT_UNTIL(unload_module() == 0);
	thaw_disk();
	assert_int_equal(load_module(""), 0);
	await_copies(0);
}

static void assert_refused(const char *path)
{
	u64 before = stats_now().attic_damaged;

	assert_errno(open(path, O_RDONLY), EIO);
	assert_true(is_aside(path));
	assert_int_equal(bytes_used(SHM), 0);
	assert_int_equal(stats_now().attic_damaged, before + 1);
}

static void swap_records(int fd)
{
	static u8 records[2][RECORD];

	assert_int_equal(pread(fd, records, 2 * RECORD, RECORD), 2 * RECORD);
	assert_int_equal(pwrite(fd, records[1], RECORD, RECORD), RECORD);
	assert_int_equal(pwrite(fd, records[0], RECORD, 2 * RECORD), RECORD);
}

TEST(a_copy_that_is_damaged_cut_or_swapped_gives_eio_until_it_is_mended)
{
	static u8 saved[2 * SEGMENT];
	char *copy, *other;
	off_t size;
	int fd;

	mount_shm("");
	leave_aside("left", SEGMENT);
	leave_aside("equal", SEGMENT);
	copy = copy_path(0);
	other = copy_path(1);
	fd = open(copy, O_RDWR);
	size = read(fd, saved, sizeof(saved));

	const off_t places[] = { 0, RECORD - 1, RECORD, size / 2, size - 1 };

	for (size_t i = 0; i < COUNT(places); i++) {
		flip_bit(copy, places[i]);
		assert_refused("left");
		flip_bit(copy, places[i]);
		assert_done(ftruncate(fd, places[i]));
		assert_refused("left");
		assert_int_equal(pwrite(fd, saved, size, 0), size);
	}
	swap_records(fd);
	assert_refused("left");
	swap_records(fd);
	assert_done(renameat2(AT_FDCWD, copy, AT_FDCWD, other, RENAME_EXCHANGE));
	assert_refused("left");
	assert_refused("equal");
	assert_done(rename(other, copy));
	assert_refused("equal");
	assert_true(kernel_logged("missing, damaged or unreadable"));

	assert_intact("left", SEGMENT);
	assert_done(open("equal", O_RDWR | O_TRUNC));
}

TEST(an_older_copy_of_the_same_file_is_refused)
{
	mount_shm("");
	leave_aside("left", SEGMENT);
	assert_done(link(copy_path(0), ATTIC "/older"));
	assert_intact("left", SEGMENT);
	set_all_aside();
	assert_done(rename(ATTIC "/older", copy_path(0)));
	assert_refused("left");
}

static void fail_requests(const char *percent)
{
	set_injector("fail_make_request", "verbose", "0");
	set_injector("fail_make_request", "times", "-1");
	set_injector("fail_make_request", "probability", percent);
	assert_int_equal(write_file("/sys/block/" ATTIC_DISK "/make-it-fail", "1"), 0);
}

static void mend_requests(void)
{
	fail_requests("0");
	mend_disk();
}

TEST(errors_of_the_device_lose_nothing)
{
	if (access("/sys/kernel/debug/fail_make_request", F_OK))
		skip_test("this kernel has no fault injection");
	afterwards(mend_requests);
	mount_shm_in_place("");
	leave_aside("away", SEGMENT);
	leave("left", SEGMENT);
	sync();
	fail_requests("100");
	assert_errno(open("away", O_RDONLY), EIO);
	set_all_aside();
	assert_int_equal(info_of_file("left").attic_failure, DMEMORY_ATTIC_IO_ERROR);
	assert_intact("left", SEGMENT);
	mend_requests();
	assert_intact("away", SEGMENT);
}

#define STORM_FILES 4

/* Each page of a file counts its uses. A lost write or an older copy would set the count back. */
static void count_a_use(atomic_uint *uses)
{
	unsigned int which = random_below(STORM_FILES), page = random_below(SEGMENT / PAGE / 4);
	char name[] = { (char)('a' + which), '\0' };
	atomic_uint *known = &uses[which * SEGMENT / PAGE + page];
	unsigned int least = *known;
	int fd = open(name, O_RDWR);
	u8 *bytes;

	if (fd < 0) {
		assert_int_equal(errno, ENOSPC);
		return;
	}
	bytes = map_file(fd, SEGMENT / 2);
	close(fd);
	assert_bytes(bytes + SEGMENT / 4, SEGMENT / 4, 1 + which);
	assert_true(atomic_fetch_add((atomic_uint *)(bytes + page * PAGE), 1) >= least);
	++*known;
	assert_done(munmap(bytes, SEGMENT / 2));
}

TEST_WITH(openers_that_fight_for_room_are_killed_and_no_byte_is_wrong, "scan_ms=2")
{
	atomic_uint *uses = shared_memory(STORM_FILES * SEGMENT / PAGE * sizeof(*uses));
	pid_t workers[3] = { 0 };

	mount_shm("size=256k,linger=0");
	for (unsigned int i = 0; i < STORM_FILES; i++) {
		IN_CHILD() {
			int fd = create_file((char[]){ (char)('a' + i), '\0' }, SEGMENT / 2);
			u8 *bytes = map_file(fd, SEGMENT / 2);

			make_pattern(bytes + SEGMENT / 4, SEGMENT / 4, 1 + i);
			memset(bytes, 0, SEGMENT / 4);
		}
	}
	seed_stream(0);
	for (unsigned int kills = 0; kills < scaled(20, 2000); kills++) {
		pid_t *worker = &workers[kills % COUNT(workers)];
		u64 target = stats_now().brought_back + 1 + random_below(2);

		if (*worker)
			kill_and_reap(*worker);
		IN_BACKGROUND(*worker) {
			for (seed_stream(1 + kills);;)
				count_a_use(uses);
		}
		WAIT_UNTIL(stats_now().brought_back >= target);
		usleep(random_below(5000));
		assert_true(bytes_used(SHM) <= SEGMENT);
	}
	assert_int_equal(stats_now().attic_damaged, 0);
}

/* The end of an mlock() waits in a batch of its processor, which has a reference to the page. */
TEST(a_file_goes_that_was_mlocked_on_a_processor_that_is_now_idle)
{
	mount_shm("");
	schedule_on(0, 0, SCHED_OTHER);
	IN_CHILD() {
		schedule_on(0, 1, SCHED_OTHER);
		make_segment("left", 3 * PAGE);
		assert_done(mlock(map_file(open("left", O_RDWR), 3 * PAGE), 3 * PAGE));
	}
	WAIT_UNTIL(!info_of_file("left").stat.holders);
	set_all_aside();
	/* The module does not wait for that processor, which the host may hold up. So the test does. */
	schedule_on(0, 1, SCHED_OTHER);
	usleep(10000);
	schedule_on(0, 0, SCHED_OTHER);
	set_all_aside();
	assert_true(is_aside("left"));
	assert_intact("left", 3 * PAGE);
}

/* The tries on these take so long together that the first is due again before the last has failed. */
static void leave_files_that_a_pipe_holds(unsigned int count)
{
	char name[16];
	int ends[2];

	assert_done(pipe(ends));
	assert_done(fcntl(ends[1], F_SETPIPE_SZ, count * PAGE));
	IN_CHILD() {
		for (unsigned int i = 0; i < count; i++) {
			snprintf(name, sizeof(name), "held-%u", i);
			make_segment(name, PAGE);
			assert_int_equal(vmsplice(ends[1],
						  &(struct iovec){
							  map_file(open(name, O_RDWR), PAGE), 1 },
						  1, 0),
					 1);
		}
	}
}

TEST_WITH(files_that_cannot_leave_go_to_the_back_and_keep_nobody_waiting_for_ever, "scan_ms=100")
{
	enum {
		HELD = 75
	};
	char options[32];
	int fd;

	snprintf(options, sizeof(options), "size=%llu", (HELD + 1ULL) * PAGE);
	mount_shm(options);
	leave_files_that_a_pipe_holds(HELD);
	leave("younger", PAGE);
	fd = create_file("new", 0);
	assert_errno(ftruncate(fd, PAGE), ENOSPC);
	/* Each ask gets through some of the files that have not been tried yet. */
	for (int asks = 1; ftruncate(fd, PAGE); asks++)
		assert_true(errno == ENOSPC && asks < HELD);
	assert_true(is_aside("younger"));
}
