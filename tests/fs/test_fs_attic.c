// SPDX-License-Identifier: MIT
/* What the attic keeps of a file, its limits, and why a file may not go there or come back. */
#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "../guest/rig_events.h"
#include "aside.h"

TEST(a_file_keeps_all_but_its_ram_and_its_room_and_comes_back_whole)
{
	const u64 size = 3 * MIB + 17, held = 3 * MIB + PAGE;
	struct dmemory_heap_info info;
	struct stat before, after;
	int watch;

	mount_shm("huge=never");
	IN_CHILD() {
		become(ALICE);
		make_segment("left", size);
	}
	before = stat_file("left");
	watch = watch_on("", EVERYTHING);
	set_all_aside();
	after = stat_file("left");
	assert_memory_equal(&after, &before, sizeof(after));
	assert_int_equal(after.st_blocks * 512, held);
	info = info_of_file("left");
	assert_int_equal(info.stat.resident_kib, 0);
	assert_int_equal(info.set_aside, held);
	assert_in_range(info.attic_bytes, held, held + held / 100);
	assert_int_equal(stats_now().attic_held, held);
	assert_int_equal(stats_now().attic_bytes, info.attic_bytes);
	assert_int_equal(bytes_used(SHM), 0);
	assert_string_equal(next_event(watch, DHEAP_EVENT_SET_ASIDE).name, "/left");

	/* The opener has no right to the attic's files. */
	IN_CHILD() {
		become(BOB);
		close(open("left", O_RDONLY));
	}
	after = stat_file("left");
	assert_memory_equal(&after, &before, sizeof(after));
	next_event(watch, DHEAP_EVENT_BROUGHT_BACK);
	assert_int_equal(bytes_used(SHM), held);
	assert_intact("left", size);
	assert_int_equal(stats_now().brought_back, 1);
	await_copies(0);
}

TEST(stat_rename_link_chmod_unlink_and_o_trunc_bring_nothing_back)
{
	int fd;

	mount_shm("");
	leave_aside("left", SEGMENT);
	assert_done(rename("left", "renamed"));
	assert_done(link("renamed", "linked"));
	assert_done(chmod("linked", 0600));
	assert_done(chown("linked", ALICE, ALICE));
	assert_done(utimensat(AT_FDCWD, "linked", NULL, 0));
	assert_done(close(open("linked", O_PATH)));
	assert_done(unlink("renamed"));
	assert_true(is_aside("linked"));

	leave_aside("unlinked", SEGMENT);
	assert_done(unlink("unlinked"));
	leave_aside("emptied", SEGMENT);
	fd = open("emptied", O_RDWR | O_TRUNC);
	assert_int_equal(stat_file("emptied").st_blocks, 0);
	assert_done(ftruncate(fd, SEGMENT));
	assert_bytes(map_file(fd, SEGMENT), SEGMENT, 0);
	await_copies(1);
	assert_int_equal(stats_now().brought_back, 0);
	assert_intact("linked", SEGMENT);
}

TEST(truncating_by_name_keeps_the_bytes_before_the_cut)
{
	mount_shm("");
	leave_aside("left", SEGMENT);
	assert_done(truncate("left", PAGE + 5));
	set_all_aside();
	assert_true(is_aside("left"));
	assert_intact("left", PAGE + 5);
}

TEST(holes_and_zeros_take_no_disk_and_come_back_as_they_were)
{
	const off_t far = 1024 * MIB;
	u8 *bytes;
	int fd;

	mount_shm("huge=never");
	IN_CHILD() {
		fd = create_file("sparse", 2 * far - 1);
		memset(map_file(fd, MIB), 0, MIB);
		assert_done(fallocate(fd, 0, 2 * MIB, MIB));
		assert_int_equal(pwrite(fd, "x", 1, far), 1);
	}
	set_all_aside();
	assert_int_equal(info_of_file("sparse").set_aside, 2 * MIB + PAGE);
	assert_in_range(stat_file(copy_path(0)).st_size, PAGE, 2 * PAGE);

	fd = open("sparse", O_RDWR);
	assert_int_equal(bytes_used(SHM), 2 * MIB + PAGE);
	assert_int_equal(lseek(fd, 0, SEEK_HOLE), MIB);
	assert_int_equal(lseek(fd, 3 * MIB, SEEK_DATA), far);
	assert_errno(lseek(fd, far + PAGE, SEEK_DATA), ENXIO);
	bytes = map_file(fd, far + PAGE);
	assert_bytes(bytes, 3 * MIB, 0);
	assert_memory_equal(bytes + far, "x", 2);
}

static int by_bytes(const void *one, const void *other)
{
	return memcmp(one, other, 16);
}

TEST(the_disk_holds_no_plain_text_and_equal_pages_look_different)
{
	static u8 both[2 * SEGMENT];
	static const char secret[16] = "sixteen letters.";

	mount_shm("");
	IN_CHILD() {
		for (int i = 0; i < 2; i++) {
			u8 *bytes = map_file(create_file(i ? "one" : "other", SEGMENT), SEGMENT);

			for (size_t at = 0; at < SEGMENT; at += sizeof(secret))
				memcpy(bytes + at, secret, sizeof(secret));
		}
	}
	set_all_aside();
	for (int i = 0; i < 2; i++) {
		assert_int_equal(stat_file(copy_path(i)).st_mode, S_IFREG | 0600);
		assert_int_equal(read(open(copy_path(i), O_RDONLY), both + i * SEGMENT, SEGMENT),
				 SEGMENT);
	}
	assert_null(memmem(both, sizeof(both), secret, 8));
	qsort(both, sizeof(both) / 16, 16, by_bytes);
	for (size_t at = 16; at < sizeof(both); at += 16)
		assert_true(by_bytes(both + at - 16, both + at));
}

/* The file stays whole in RAM, and the listing, the counters and the log say why. */
static void assert_stays(const char *path, u32 cause, const char *logged)
{
	u64 before = stats_now().attic_failures[cause];

	set_all_aside();
	assert_in_ram(path, ATTIC_FAILED);
	assert_int_equal(info_of_file(path).attic_failure, cause);
	assert_true(stats_now().attic_failures[cause] > before);
	assert_true(kernel_logged(logged));
	assert_intact(path, stat_file(path).st_size);
}

static void assert_goes(const char *path)
{
	set_all_aside();
	assert_true(is_aside(path));
	assert_int_equal(stats_now().attic_failure, DMEMORY_ATTIC_OK);
	assert_intact(path, stat_file(path).st_size);
}

TEST(attic_max_mb_bounds_the_attic_and_0_turns_it_off)
{
	mount_shm("size=1m");
	set_parameter("attic_max_mb", "1");
	leave_aside("first", 3 * SEGMENT);
	leave("second", 3 * SEGMENT);
	assert_stays("second", DMEMORY_ATTIC_LIMIT, "attic_max_mb is reached");
	assert_errno(ftruncate(create_file("new", 0), MIB), ENOSPC);
	await_copies(1);

	set_parameter("attic_max_mb", "0");
	assert_stays("second", DMEMORY_ATTIC_OFF, "attic_max_mb is 0");
	assert_done(remount_shm("size=2m"));
	assert_intact("first", 3 * SEGMENT);
	set_parameter("attic_max_mb", "2");
	assert_goes("second");
}

/* A copy is a little larger than its file, so one fewer fits than the share's size suggests. */
static void use_up_share(uid_t user, unsigned int segments)
{
	char name[32];

	for (unsigned int i = 1; i <= segments; i++) {
		snprintf(name, sizeof(name), "%u-%u", user, i);
		IN_CHILD() {
			become(user);
			make_segment(name, SEGMENT);
		}
		if (i < segments) {
			set_all_aside();
			assert_true(is_aside(name));
		}
	}
	assert_stays(name, DMEMORY_ATTIC_SHARE, "used up its share");
}

TEST(a_mounts_files_take_at_most_four_times_its_size)
{
	mount_shm("size=256k");
	mount_at("dmemory", OTHER, "size=256k");
	use_up_share(0, 4);
	leave_aside(OTHER "/left", SEGMENT);
	assert_done(unlink("0-1"));
	assert_goes("0-4");
}

TEST_WITH(user_quota_pct_bounds_a_users_part_of_the_share, "user_quota_pct=25")
{
	mount_shm("size=1m");
	use_up_share(ALICE, 4);
	use_up_share(BOB, 4);
}

TEST(the_attic_never_takes_its_disk_past_80_percent)
{
	afterwards(mend_disk);
	mount_shm("");
	fill_disk(80, 0);
	leave("small", SEGMENT);
	assert_stays("small", DMEMORY_ATTIC_DISK_FULL, "80 % full");

	/* This one is refused when part of it has been written. */
	fill_disk(80, 8 * MIB);
	leave("large", 9 * MIB);
	assert_stays("large", DMEMORY_ATTIC_DISK_FULL, "80 % full");
	assert_true(is_aside("small"));
	await_copies(1);
}

TEST(pages_stay_without_a_folder_that_is_on_a_writable_disk_and_only_roots)
{
	afterwards(mend_disk);
	mount_shm_in_place("");
	leave("left", SEGMENT);
	assert_done(chmod(ATTIC, 0775));
	assert_stays("left", DMEMORY_ATTIC_UNSAFE, "others than root");
	assert_done(chmod(ATTIC, 0755));
	assert_done(chown(ATTIC, ALICE, 0));
	assert_stays("left", DMEMORY_ATTIC_UNSAFE, "others than root");
	assert_done(chown(ATTIC, 0, 0));
	make_disk_read_only();
	assert_stays("left", DMEMORY_ATTIC_IO_ERROR, "cannot be written");

	unmount_disk();
	assert_stays("left", DMEMORY_ATTIC_IN_RAM, "on no disk");
	mount_at("dmemory", ATTIC, "mode=700");
	assert_stays("left", DMEMORY_ATTIC_IN_RAM, "on no disk");
	unmount_disk();
	assert_done(rmdir(ATTIC));
	assert_stays("left", DMEMORY_ATTIC_NO_FOLDER, "no such folder");
	assert_done(mkdir(ATTIC, 0755));
	mount_disk();
	assert_goes("left");
}

TEST_WITH(the_attic_parameter_names_the_folder, "attic=" ATTIC "/other")
{
	mount_shm("");
	leave("left", SEGMENT);
	assert_stays("left", DMEMORY_ATTIC_NO_FOLDER, ATTIC "/other");
	assert_done(mkdir(ATTIC "/other", 0700));
	set_all_aside();
	assert_errno(rmdir(ATTIC "/other"), ENOTEMPTY);
	assert_intact("left", SEGMENT);
	WAIT_UNTIL(!rmdir(ATTIC "/other"));
}

static void load_cipher(void)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	assert_done(
		system("for m in /drivers/*-gcm.ko /drivers/*-aesni*; do insmod $m; done 2>&-"));
}

TEST(pages_stay_without_a_cipher)
{
	if (access("/sys/module/gcm/initstate", F_OK))
		skip_test("this kernel's cipher is built in");
	afterwards(load_cipher);
	assert_done(syscall(SYS_delete_module, "gcm", O_NONBLOCK));
	assert_true(!syscall(SYS_delete_module, "aesni_intel", O_NONBLOCK) || errno == ENOENT);
	mount_shm("");
	leave("left", SEGMENT);
	assert_stays("left", DMEMORY_ATTIC_NO_CIPHER, "no gcm(aes)");
	load_cipher();
	assert_goes("left");
}

TEST(a_file_stays_while_a_pipe_has_one_of_its_pages)
{
	int ends[2];
	u8 byte;

	mount_shm("");
	assert_done(pipe(ends));
	IN_CHILD() {
		int fd = create_file("left", SEGMENT);

		fill_file(fd, SEGMENT);
		assert_int_equal(vmsplice(ends[1], &(struct iovec){ map_file(fd, PAGE), 1 }, 1, 0),
				 1);
	}
	assert_stays("left", DMEMORY_ATTIC_PAGE_BUSY, "a pipe or a device");
	assert_int_equal(read(ends[0], &byte, 1), 1);
	assert_goes("left");
}

TEST(a_file_stays_while_io_uring_has_pinned_one_of_its_pages)
{
	int fd, ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });
	struct iovec last = { .iov_len = PAGE };
	u8 *bytes;

	assert_done(ring);
	mount_shm("");
	leave("left", SEGMENT);
	fd = open("left", O_RDWR);
	bytes = map_file(fd, SEGMENT);
	last.iov_base = bytes + SEGMENT - PAGE;
	if (syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &last, 1)) {
		assert_int_equal(errno, EOPNOTSUPP);
		skip_test("this kernel takes no such file as a fixed buffer");
	}
	assert_done(munmap(bytes, SEGMENT));
	close(fd);
	assert_stays("left", DMEMORY_ATTIC_PAGE_BUSY, "a pipe or a device");
	assert_done(syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0));
	assert_goes("left");
}

TEST_WITH(a_load_deletes_what_an_earlier_one_left_and_nothing_else, NULL)
{
	char *stale;

	assert_int_equal(load_module(""), 0);
	IN_CHILD() {
		mount_shm("");
		leave_aside("left", SEGMENT);
		stale = copy_path(0);
		assert_done(link(stale, ATTIC "/saved"));
		assert_done(symlink(stale, ATTIC "/its-name"));
	}
	WAIT_UNTIL(unload_module() == 0);
	await_copies(0);

	stale = calloc(1, PAGE);
	assert_done(readlink(ATTIC "/its-name", stale, PAGE));
	assert_done(link(ATTIC "/saved", stale));
	assert_int_equal(load_module(""), 0);
	await_copies(0);
	assert_done(unlink(ATTIC "/saved"));
	assert_done(unlink(ATTIC "/its-name"));
	free(stale);
}

TEST(the_disk_unmounts_and_its_files_come_back_once_it_is_there_again)
{
	afterwards(mend_disk);
	mount_shm_in_place("");
	leave_aside("left", SEGMENT);
	make_disk_read_only();
	unmount_disk();
	assert_errno(open("left", O_RDONLY), EIO);
	mount_disk();
	assert_intact("left", SEGMENT);
}

TEST(an_opener_in_a_chroot_finds_the_attic)
{
	mount_shm("");
	leave_aside("left", SEGMENT);
	assert_done(umount(ATTIC));
	assert_done(chroot(SHM));
	assert_intact("/left", SEGMENT);
}

TEST(pages_that_come_back_are_charged_to_the_opener_or_refused_with_enomem)
{
	const u64 size = 4 * MIB;

	mount_shm("");
	leave_aside("left", size);
	IN_CHILD() {
		enter_cgroup("2M");
		assert_errno(open("left", O_RDONLY), ENOMEM);
	}
	assert_int_equal(number_in(cgroup_file("memory.events"), "oom_kill "), 0);
	assert_true(is_aside("left"));
	assert_int_equal(bytes_used(SHM), 0);
	IN_CHILD() {
		enter_cgroup("6M");
		assert_done(open("left", O_RDONLY));
	}
	assert_charged(size);
	assert_intact("left", size);
}

TEST(an_open_without_room_gives_enospc_and_loses_nothing)
{
	mount_shm("size=512k");
	leave_aside("left", SEGMENT);
	make_segment("live", SEGMENT + PAGE);
	assert_errno(open("left", O_RDONLY), ENOSPC);
	assert_errno(truncate("left", PAGE), ENOSPC);
	assert_true(is_aside("left"));
	assert_int_equal(bytes_used(SHM), SEGMENT + PAGE);
	assert_done(truncate("live", SEGMENT));
	assert_intact("left", SEGMENT);
}
