// SPDX-License-Identifier: MIT
/* What collect=safe sets aside, and when. */
#include "aside.h"

#define SCANNING "scan_ms=10"

/* Times of use are kept in ticks of the kernel's clock. */
static void let_a_tick_pass(void)
{
	usleep(25000);
}

TEST(a_killed_creators_segment_is_set_aside_after_the_linger_time)
{
	pid_t creator;

	mount_shm("linger=3600");
	abandon("killed", SEGMENT);
	IN_HOLDER(creator)
		make_segment("terminated", SEGMENT);
	assert_done(kill(creator, SIGTERM));
	reap_killed(creator, SIGTERM);
	collect();
	assert_in_ram("killed", LINGER);
	assert_in_ram("terminated", LINGER);
	assert_true(info_of_file("killed").stat.flags & DHEAP_STAT_ABANDONED);

	assert_done(remount_shm("linger=0"));
	collect();
	assert_true(is_aside("killed") && is_aside("terminated"));
	assert_int_equal(bytes_used(SHM), 0);
	assert_int_equal(last_collection().reason, DMEMORY_REASON_SET_ASIDE);
	assert_int_equal(stats_now().gc_set_aside, 2);
	assert_int_equal(stats_now().gc_orphans, 0);
	assert_intact("killed", SEGMENT);
	assert_intact("terminated", SEGMENT);
}

TEST_WITH(lhgc_sets_aside_unasked_and_not_before_the_linger_time, SCANNING)
{
	double start = seconds_now();

	mount_shm("linger=1");
	abandon("left", SEGMENT);
	WAIT_UNTIL(stats_now().attic_count == 1);
	assert_true(seconds_now() - start > 0.98);
	assert_intact("left", SEGMENT);
}

/* The asker looks again each time that a file has left, while others are just about to. */
static void ask_for_the_room_of_sixteen_files(void)
{
	char name[16];

	IN_CHILD() {
		become(ALICE);
		for (int i = 0; i < 16; i++) {
			snprintf(name, sizeof(name), "left-%d", i);
			unlink(name);
			make_segment(name, MIB / 16);
		}
	}
	WAIT_UNTIL(!stats_now().attic_bytes);
	IN_CHILD() {
		become(ALICE);
		create_file("new", MIB);
	}
	assert_int_equal(stats_now().attic_count, 16);
	assert_done(unlink("new"));
}

TEST(a_size_that_needs_every_file_to_leave_is_granted)
{
	mount_shm("size=1m");
	for (unsigned int round = 0; round < scaled(10, 500); round++)
		ask_for_the_room_of_sixteen_files();
}

/* Root's file makes the mount's limit the nearer one, once half of the files have left. */
TEST_WITH(a_size_past_a_quota_that_needs_every_file_to_leave_is_granted, "user_quota_pct=75")
{
	mount_shm("size=2m");
	make_segment("roots", MIB);
	for (unsigned int round = 0; round < scaled(10, 500); round++)
		ask_for_the_room_of_sixteen_files();
}

TEST(what_was_brought_back_or_left_by_an_exit_goes_only_for_room)
{
	static const char *const names[] = { "wanted", "succeeded", "failed" };
	pid_t creator;

	mount_shm("size=1m,linger=0");
	abandon("wanted", SEGMENT);
	collect();
	assert_intact("wanted", SEGMENT);
	leave("succeeded", SEGMENT);
	IN_BACKGROUND(creator) {
		make_segment("failed", SEGMENT);
		_exit(1);
	}
	assert_int_equal(WEXITSTATUS(wait_status(creator)), 1);
	collect();
	assert_in_ram("wanted", BROUGHT_BACK);
	assert_in_ram("succeeded", CREATOR_EXITED);
	assert_in_ram("failed", CREATOR_EXITED);

	make_segment("new", MIB);
	assert_int_equal(stats_now().attic_count, COUNT(names));
	assert_done(unlink("new"));
	for (size_t i = 0; i < COUNT(names); i++)
		assert_intact(names[i], SEGMENT);
}

static int write_plain(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0666);

	assert_int_equal(write(fd, "text", 4), 4);
	return fd;
}

TEST(a_size_or_any_mapping_makes_a_segment_and_other_files_are_plain)
{
	mount_shm("linger=0");
	IN_VICTIM()
	{
		write_plain("plain");
		write_plain("mapped");
		assert_done(ftruncate(write_plain("sized"), PAGE));
		assert_done(fsync(write_plain("sized")));
		create_file("untouched", SEGMENT);
	}
	IN_CHILD()
		assert_ptr_not_equal(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE,
					  open("mapped", O_RDONLY), 0),
				     MAP_FAILED);
	set_all_aside();
	assert_in_ram("plain", PLAIN);
	assert_in_ram("untouched", EMPTY);
	assert_true(is_aside("mapped") && is_aside("sized"));
}

TEST(a_segment_stays_while_its_creator_lives_or_anybody_has_it)
{
	pid_t creator;
	u8 *mapping;
	int fd;

	mount_shm("linger=0");
	IN_HOLDER(creator)
		make_segment("lives", SEGMENT);
	abandon("open", SEGMENT);
	abandon("mapped", SEGMENT);
	fd = open("mapped", O_RDWR);
	mapping = map_file(fd, SEGMENT);
	close(fd);
	fd = open("open", O_RDONLY);
	set_all_aside();
	assert_in_ram("lives", CREATOR_ALIVE);
	assert_int_equal(stats_now().gc_set_aside, 0);

	kill_and_reap(creator);
	close(fd);
	assert_done(munmap(mapping, SEGMENT));
	collect();
	assert_int_equal(stats_now().attic_count, 3);
}

TEST(a_sticky_bit_a_pin_or_a_keep_pattern_exempts_a_file_from_everything)
{
	static const char *const names[] = { "sticky", "pinned", "kept-file" };

	mount_shm("size=768k,linger=0,keep=kept*");
	for (size_t i = 0; i < COUNT(names); i++)
		abandon(names[i], SEGMENT);
	assert_done(chmod("sticky", 01666));
	assert_ok(dmemory_pin_id(info_of_file("pinned").stat.id, 1));
	set_all_aside();
	assert_errno(ftruncate(create_file("new", 0), PAGE), ENOSPC);
	assert_done(remount_shm("remove=*"));
	collect();
	assert_int_equal(stats_now().gc_reclaimed, 0);
	assert_in_ram("sticky", STICKY);
	assert_in_ram("pinned", STICKY);
	assert_in_ram("kept-file", PATTERN);

	assert_done(remount_shm("remove=,keep="));
	assert_done(chmod("sticky", 0666));
	assert_ok(dmemory_pin_id(info_of_file("pinned").stat.id, 0));
	collect();
	assert_int_equal(stats_now().attic_count, COUNT(names));
}

TEST(collect_never_only_reports)
{
	mount_shm("size=512k,linger=0,collect=never");
	abandon("left", SEGMENT);
	abandon("sem.mp-abcd1234", SEGMENT);
	set_all_aside();
	assert_errno(ftruncate(create_file("new", 0), PAGE), ENOSPC);
	assert_in_ram("left", POLICY);
	assert_in_ram("sem.mp-abcd1234", POLICY);
	assert_true(info_of_file("left").stat.flags & DHEAP_STAT_ABANDONED);
}

/* Each of these gives a new file @size bytes in its own way. */
static void by_size(const char *path, u64 size)
{
	make_segment(path, size);
}

static void by_fallocate(const char *path, u64 size)
{
	int fd = create_file(path, 0);

	assert_done(fallocate(fd, 0, 0, size));
	fill_file(fd, size);
	close(fd);
}

static void by_write(const char *path, u64 size)
{
	static u8 bytes[64 * KIB];
	int fd = create_file(path, 0);

	for (u64 done = 0; done < size; done += sizeof(bytes))
		assert_int_equal(write(fd, bytes, sizeof(bytes)), sizeof(bytes));
	fill_file(fd, size);
	close(fd);
}

/* A size above half of RAM reserves nothing. */
static void by_faults(const char *path, u64 size)
{
	int fd = create_file(path, machine_bytes());

	fill_file(fd, size);
	assert_done(ftruncate(fd, size));
	close(fd);
}

static void (*const ways[])(const char *path, u64 size) = { by_size, by_fallocate, by_write,
							    by_faults };

TEST(a_size_a_write_and_a_page_fault_each_get_room_from_the_longest_unused)
{
	static const char *const names[] = { "first", "second", "third", "fourth" };

	mount_shm("size=1m,linger=3600");
	for (size_t way = 0; way < COUNT(ways); way++) {
		for (size_t i = 0; i < COUNT(names); i++) {
			(i % 2 ? leave : abandon)(names[i], SEGMENT);
			let_a_tick_pass();
		}
		assert_intact("first", SEGMENT);
		ways[way]("new", 2 * SEGMENT);
		assert_true(is_aside("second") && is_aside("third"));
		assert_false(is_aside("first") || is_aside("fourth"));
		assert_int_equal(bytes_used(SHM), MIB);
		assert_intact("new", 2 * SEGMENT);
		assert_done(unlink("new"));
		for (size_t i = 0; i < COUNT(names); i++) {
			assert_intact(names[i], SEGMENT);
			assert_done(unlink(names[i]));
		}
	}
}

TEST(nothing_goes_for_a_size_that_would_not_fit_even_then)
{
	mount_shm("size=1m");
	make_segment("live", 2 * SEGMENT);
	leave("left", SEGMENT);
	assert_errno(ftruncate(create_file("new", 0), 2 * SEGMENT + 1), ENOSPC);
	collect();
	assert_int_equal(stats_now().gc_set_aside, 0);
}

TEST(an_open_sets_another_file_aside_to_bring_its_own_back)
{
	mount_shm("size=256k");
	leave("one", SEGMENT);
	leave("other", SEGMENT);
	for (int round = 0; round < 3; round++) {
		assert_intact("one", SEGMENT);
		assert_true(is_aside("other"));
		assert_intact("other", SEGMENT);
		assert_true(is_aside("one"));
	}
}

/* On tmpfs the fourth run is OOM-killed. The mount itself has room for all. */
TEST(a_worker_that_is_restarted_runs_for_ever_within_its_cgroup)
{
	const unsigned int runs = scaled(3 + COUNT(ways), 100);
	const u64 size = 2 * MIB;
	char name[16];

	mount_shm("linger=3600");
	leave("of-another-cgroup", SEGMENT);
	for (unsigned int run = 0; run < runs; run++) {
		snprintf(name, sizeof(name), "run-%u", run);
		IN_CHILD() {
			enter_cgroup("8M");
			ways[run % COUNT(ways)](name, size);
		}
	}
	assert_int_equal(number_in(cgroup_file("memory.events"), "oom_kill "), 0);
	assert_true(stats_now().attic_count >= runs - 3);
	assert_false(is_aside("of-another-cgroup") || is_aside(name));
	assert_intact("run-0", size);
}

TEST_WITH(a_scan_relieves_a_cgroup_that_is_nearly_out_of_memory, SCANNING)
{
	char limit[32];

	mount_shm("linger=3600");
	leave("of-another-cgroup", SEGMENT);
	IN_CHILD() {
		enter_cgroup("64M");
		make_segment("left", 2 * MIB);
	}
	await_scans(2);
	assert_in_ram("left", CREATOR_EXITED);
	snprintf(limit, sizeof(limit), "%llu", number_in(cgroup_file("memory.current"), ""));
	assert_int_equal(write_file(cgroup_file("memory.max"), limit), 0);
	WAIT_UNTIL(is_aside("left"));
	assert_false(is_aside("of-another-cgroup"));
	assert_intact("left", 2 * MIB);
}

/* Takes memory that cannot be reclaimed, until only @bytes are available. */
static void leave_available(int hog, u64 bytes)
{
	off_t size = lseek(hog, 0, SEEK_END);

	for (; number_in("/proc/meminfo", "MemAvailable:") * KIB > bytes; size += 8 * MIB)
		assert_done(fallocate(hog, 0, size, 8 * MIB));
}

TEST_WITH(a_size_and_a_scan_relieve_a_machine_that_is_nearly_out_of_memory, SCANNING)
{
	int hog;

	mount_shm("linger=3600");
	mount_at("tmpfs", OTHER, "size=100%,huge=always");
	hog = create_file(OTHER "/hog", 0);
	leave("left", SEGMENT);
	leave_available(hog, machine_bytes() / 4);
	await_scans(2);
	assert_false(is_aside("left"));
	close(create_file("new", machine_bytes() / 4));
	assert_true(is_aside("left"));

	assert_done(unlink("new"));
	assert_intact("left", SEGMENT);
	await_scans(2);
	assert_false(is_aside("left"));
	leave_available(hog, machine_bytes() / 20);
	WAIT_UNTIL(is_aside("left"));
	assert_done(ftruncate(hog, 0));
	assert_intact("left", SEGMENT);
}

TEST_WITH(expire_removes_only_what_has_been_set_aside_for_that_long, SCANNING)
{
	double start;

	mount_shm("linger=0");
	leave_aside("old", SEGMENT);
	leave_aside("sticky", SEGMENT);
	assert_done(chmod("sticky", 01666));
	leave("in-ram", SEGMENT);
	collect();
	assert_true(is_aside("old"));

	assert_done(remount_shm("expire=1"));
	start = seconds_now();
	abandon("young", SEGMENT);
	WAIT_UNTIL(access("young", F_OK));
	assert_true(seconds_now() - start > 0.98);
	WAIT_UNTIL(stats_now().gc_expired == 2);
	assert_gone("old");
	assert_int_equal(last_collection().reason, DMEMORY_REASON_EXPIRED);
	await_copies(1);
	assert_intact("sticky", SEGMENT);
	assert_intact("in-ram", SEGMENT);
}
