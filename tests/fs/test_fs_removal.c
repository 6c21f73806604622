// SPDX-License-Identifier: MIT
/* The three ways in which an abandoned file is removed, and the traces that they leave. */
#include <dirent.h>
#include <semaphore.h>
#include <sys/inotify.h>
#include <sys/sysmacros.h>

#include "../guest/rig_stall.h"
#include "aside.h"

#define SIZE (256 * KIB)
#define TRACING "/sys/kernel/tracing/"

static void abandon_as(uid_t user, const char *path, pid_t group)
{
	IN_CHILD() {
		become(user);
		abandon_in_group(path, SIZE, group);
	}
}

TEST_WITH(lhgc_removes_a_file_once_the_linger_time_is_over, "scan_ms=10")
{
	double start;

	mount_shm(GUESSING "linger=3600");
	abandon("file", SIZE);
	await_scans(2);
	assert_int_equal(info_of_file("file").kept, DMEMORY_KEPT_LINGER);
	assert_in_range(info_of_file("file").linger_left_ms, 3500 * 1000, 3600 * 1000);

	assert_done(remount_shm("linger=1"));
	start = seconds_now();
	abandon("timed", SIZE);
	WAIT_UNTIL(access("timed", F_OK));
	assert_true(seconds_now() - start >= 1);
	assert_gone("file");
	WAIT_UNTIL(!stats_now().elastic_reserved);
}

TEST_WITH(an_open_restarts_the_linger_time, "scan_ms=10")
{
	double reopened;

	mount_shm(GUESSING "linger=3600");
	abandon("file", SIZE);
	WAIT_UNTIL(info_of_file("file").linger_left_ms < 3600 * 1000 - 300);
	reopened = seconds_now();
	assert_intact("file", SIZE);
	await_scans(1);
	assert_true(3600 * 1000 - (double)info_of_file("file").linger_left_ms - 20 <=
		    (seconds_now() - reopened) * 1000);
}

TEST(a_file_waits_until_its_creators_process_group_is_empty)
{
	pid_t group = start_group();

	mount_shm(GUESSING "linger=0");
	abandon_in_group("file", SIZE, group);
	collect();
	assert_int_equal(info_of_file("file").kept, DMEMORY_KEPT_GROUP);
	assert_intact("file", SIZE);
	kill_and_reap(group);
	collect();
	assert_gone("file");
}

TEST(a_group_that_a_scan_saw_the_creator_join_counts_too)
{
	pid_t group = start_group();

	mount_shm(GUESSING "linger=0");
	IN_VICTIM()
	{
		make_segment("file", SIZE);
		assert_done(setpgid(0, group));
		collect();
	}
	collect();
	assert_intact("file", SIZE);
}

TEST(each_way_to_make_its_name_anew_removes_the_owners_file)
{
	mount_shm(GUESSING "linger=3600");
	become(ALICE);
	assert_done(close(create_file("fresh", 0)));
	/* The process group lives on, and the linger time is not over. */
	for (const char *name = "abcde"; *name; name++)
		abandon_in_group((char[]){ *name, 0 }, SIZE, getpgrp());

	assert_done(open("a", O_RDWR | O_CREAT | O_EXCL, 0600));
	assert_int_equal(stat_file("a").st_size, 0);
	assert_done(link("fresh", "b"));
	assert_int_equal(stat_file("b").st_ino, stat_file("fresh").st_ino);
	assert_done(mkdir("c", 0700));
	assert_done(symlink("fresh", "d"));
	assert_done(mkfifo("e", 0600));
	assert_int_equal(bytes_used(SHM), 0);
	assert_int_equal(stats_now().gc_abandoned, 5);
}

TEST(a_restart_finds_no_stale_segment_or_semaphore)
{
	mount_shm(GUESSING);
	for (int run = 0; run < 3; run++) {
		IN_VICTIM()
		{
			int fd = shm_open("/segment", O_RDWR | O_CREAT | O_EXCL, 0600);
			sem_t *lock = sem_open("/lock", O_CREAT | O_EXCL, 0600, 1);

			assert_done(fd);
			assert_done(ftruncate(fd, PAGE));
			assert_int_equal(map_file(fd, PAGE)[0]++, 0);
			assert_ptr_not_equal(lock, SEM_FAILED);
			assert_done(sem_trywait(lock));
		}
	}
	assert_int_equal(stats_now().gc_abandoned, 4);
}

TEST(a_name_is_not_given_up_to_another_user_or_for_a_create_that_fails)
{
	mount_shm(GUESSING "linger=3600,mode=777");
	abandon_as(ALICE, "file", 0);
	assert_errno(open("file", O_RDWR | O_CREAT | O_EXCL, 0600), EEXIST);
	IN_CHILD() {
		become(BOB);
		assert_errno(open("file", O_RDWR | O_CREAT | O_EXCL, 0600), EEXIST);
		assert_errno(symlink("target", "file"), EEXIST);
	}
	assert_intact("file", SIZE);

	assert_done(chmod(SHM, 0755));
	become(ALICE);
	assert_int_equal(open("file", O_RDWR | O_CREAT | O_EXCL, 0600), -1);
	assert_intact("file", SIZE);
}

TEST(want_of_room_takes_own_files_and_those_of_an_empty_group)
{
	int fd;

	mount_shm(GUESSING "size=1m,linger=3600");
	abandon_as(ALICE, "own", getpgrp());
	abandon_as(BOB, "lonely", 0);
	abandon_as(BOB, "awaited", getpgrp());
	become(ALICE);
	fd = create_file("new", SIZE);
	assert_int_equal(stats_now().gc_abandoned, 0);

	assert_done(ftruncate(fd, 2 * SIZE));
	assert_int_equal(pwrite(fd, "x", 1, 3 * SIZE - 1), 1);
	assert_gone("own");
	assert_gone("lonely");
	assert_errno(fallocate(fd, 0, 0, 4 * SIZE), ENOSPC);
	assert_intact("awaited", SIZE);
}

static void *list_folder(void *page)
{
	getdents64(open("folder", O_RDONLY), page, PAGE);
	return NULL;
}

TEST(want_of_room_sets_a_file_aside_whose_directory_is_busy_and_removes_no_other)
{
	mount_shm(GUESSING "size=512k,linger=3600");
	assert_done(mkdir("folder", 0777));
	abandon("folder/old", SIZE);
	collect();
	abandon("younger", SIZE);
	start_stall(list_folder);
	close(create_file("new", SIZE));
	end_stall();
	assert_true(is_aside("folder/old"));
	assert_done(unlink("new"));
	assert_intact("folder/old", SIZE);
	assert_intact("younger", SIZE);
}

TEST(want_of_an_inode_takes_a_file_too)
{
	mount_shm(GUESSING "nr_inodes=2,linger=3600");
	abandon("old", SIZE);
	create_file("new", 0);
	assert_gone("old");
}

TEST(nothing_is_removed_for_a_size_that_could_never_fit_or_for_another_mount)
{
	mount_shm(GUESSING "size=1m,linger=3600");
	mount_at("dmemory", OTHER, GUESSING "size=1m,linger=3600");
	abandon("left", MIB);
	assert_errno(ftruncate(create_file("too-large", 0), 2 * MIB), ENOSPC);
	assert_errno(ftruncate(create_file(OTHER "/too-large", 0), 2 * MIB), ENOSPC);
	assert_intact("left", MIB);
}

static void remove_by_time(void)
{
	assert_done(remount_shm("linger=0"));
	collect();
}

static void remove_by_name(void)
{
	assert_done(mkdir("folder/file", 0700));
	assert_done(rmdir("folder/file"));
}

static void remove_by_need(void)
{
	int fd = open(SHM, O_RDWR | O_TMPFILE, 0600);

	assert_done(ftruncate(fd, MIB));
	assert_done(close(fd));
}

/* Takes all events that are queued, and tells whether one has a bit of @mask and that name. */
static bool has_event(int watch, u32 mask, const char *name)
{
	char buffer[PAGE] __attribute__((aligned(8)));
	ssize_t length = read(watch, buffer, sizeof(buffer));
	const struct inotify_event *event;
	bool found = false;

	for (ssize_t at = 0; at < length; at += sizeof(*event) + event->len) {
		event = (const struct inotify_event *)(buffer + at);
		found |= event->mask & mask && !(event->mask & IN_ISDIR) &&
			 !strcmp(event->len ? event->name : "", name);
	}
	assert_done(close(watch));
	return found;
}

static int watch_path(const char *path)
{
	int watch = inotify_init1(IN_NONBLOCK);

	assert_done(inotify_add_watch(watch, path, IN_DELETE | IN_DELETE_SELF));
	return watch;
}

static void assert_removal_is_whole_and_seen(void (*remove_it)(void))
{
	int root_watch, folder_watch, file_watch, heap_watch;
	struct dmemory_collection entry;
	struct dmemory_heap_info info;
	dh_heap_event_t event;
	char text[64];

	use_one_processor();
	mount_shm(GUESSING "size=1m,linger=3600");
	assert_done(mkdir("folder", 0777));
	abandon("folder/file", SIZE);
	assert_done(link("folder/file", "file"));
	info = info_of_file("file");
	root_watch = watch_path(SHM);
	folder_watch = watch_path("folder");
	file_watch = watch_path("file");
	assert_ok(DWatchHeaps("", DHEAP_WATCH_PREFIX, &heap_watch));
	assert_int_equal(write_file(TRACING "events/dmemory/dmemory_collect/enable", "1"), 0);
	assert_done(close(open(TRACING "trace", O_WRONLY | O_TRUNC)));

	remove_it();
	assert_gone("file");
	assert_gone("folder/file");
	assert_done(rmdir("folder"));
	assert_int_equal(bytes_used(SHM), 0);

	assert_true(has_event(root_watch, IN_DELETE, "file"));
	assert_true(has_event(folder_watch, IN_DELETE, "file"));
	assert_true(has_event(file_watch, IN_DELETE_SELF, ""));

	entry = last_collection();
	assert_int_equal(entry.sequence, 1);
	assert_int_equal(entry.id, info.stat.id);
	assert_int_equal(entry.reason, DMEMORY_REASON_ABANDONED);
	assert_int_equal(entry.flags, DHEAP_STAT_ELASTIC | DHEAP_STAT_FILE);
	assert_int_equal(entry.capacity, SIZE);
	assert_int_equal(entry.pid, info.pid);
	assert_string_equal(entry.source, info.source);
	assert_int_equal(makedev(entry.device_major, entry.device_minor), stat_file(SHM).st_dev);
	assert_true(!strcmp(entry.name, "/file") || !strcmp(entry.name, "/folder/file"));
	assert_int_equal(stats_now().gc_abandoned, 1);
	assert_int_equal(stats_now().gc_orphans, 1);

	assert_ok(DReadEvent(heap_watch, &event, sizeof(event)));
	assert_int_equal(event.kind, DHEAP_EVENT_COLLECTED);
	assert_string_equal(event.name, entry.name);

	snprintf(text, sizeof(text), "dmemory_collect: id=%llu ", entry.id);
	assert_non_null(strstr(read_file(TRACING "trace"), text));
	assert_non_null(strstr(read_file(TRACING "trace"), "reason=abandoned"));
	assert_true(kernel_logged(entry.name));
}

TEST(a_removal_by_time_takes_all_links_and_is_reported)
{
	assert_removal_is_whole_and_seen(remove_by_time);
}

TEST(a_removal_by_name_takes_all_links_and_is_reported)
{
	assert_removal_is_whole_and_seen(remove_by_name);
}

TEST(a_removal_by_need_takes_all_links_and_is_reported)
{
	assert_removal_is_whole_and_seen(remove_by_need);
}

TEST(a_path_too_long_for_the_history_is_given_by_its_last_name)
{
	char folder[DHEAP_NAME_MAX + 1] = "";

	mount_shm(GUESSING "linger=0");
	memset(folder, 'x', DHEAP_NAME_MAX);
	assert_done(mkdir(folder, 0700));
	assert_done(chdir(folder));
	abandon("file", SIZE);
	collect();
	assert_gone("file");
	assert_string_equal(last_collection().name, "file");
}

TEST(the_log_of_removals_is_rate_limited_and_cannot_be_forged)
{
	const unsigned int files = 100;
	unsigned int logged = 0;
	char name[32];

	mount_shm(GUESSING "linger=0");
	abandon("a\ndmemory: forged\033[2J", PAGE);
	collect();
	assert_true(kernel_logged("forged"));
	assert_false(kernel_logged("a\n"));
	assert_false(kernel_logged("\033"));

	IN_VICTIM()
	{
		for (unsigned int i = 0; i < files; i++) {
			snprintf(name, sizeof(name), "file-%u-", i);
			make_segment(name, PAGE);
		}
	}
	collect();
	assert_int_equal(stats_now().gc_abandoned, 1 + files);
	for (unsigned int i = 0; i < files; i++) {
		snprintf(name, sizeof(name), "file-%u-", i);
		logged += kernel_logged(name);
	}
	assert_in_range(logged, 1, files / 2);
}
