// SPDX-License-Identifier: MIT
/* Counting a mount's room, with sizes that are reserved for good or not at all. */
#include <sys/sendfile.h>
#include <sys/sysmacros.h>

#include "files.h"

TEST(each_way_to_grow_a_file_gives_enospc_and_changes_nothing)
{
	int fd, source;

	mount_shm("size=1m,reserve");
	fd = create_file("file", 256 * KIB);
	fill_file(fd, 256 * KIB);
	source = create_file("rest", 768 * KIB);
	assert_int_equal(bytes_used(SHM), MIB);

	assert_errno(ftruncate(fd, 256 * KIB + 1), ENOSPC);
	assert_errno(truncate("file", 1ULL << 62), ENOSPC);
	assert_errno(fallocate(fd, 0, 0, 256 * KIB + 1), ENOSPC);
	assert_errno(fallocate(fd, FALLOC_FL_KEEP_SIZE, 256 * KIB, 1), ENOSPC);
	assert_errno(pwrite(fd, "x", 1, 256 * KIB), ENOSPC);
	assert_errno(pwrite(fd, "x", 1, 1ULL << 40), ENOSPC);
	assert_errno(write(open("file", O_WRONLY | O_APPEND), "x", 1), ENOSPC);
	assert_done(lseek(fd, 0, SEEK_END));
	assert_errno(sendfile(fd, source, NULL, PAGE), ENOSPC);

	assert_whole(fd, 256 * KIB);
	assert_int_equal(bytes_used(SHM), MIB);
}

TEST(a_write_that_does_not_fit_is_cut_to_what_does)
{
	int fd;

	mount_shm("size=1m,reserve");
	create_file("rest", 768 * KIB);
	fd = create_file("file", 0);
	assert_int_equal(pwrite(fd, shared_memory(MIB), MIB, 100), 256 * KIB - 100);
	assert_int_equal(stat_file("file").st_size, 256 * KIB);
	assert_int_equal(bytes_used(SHM), MIB);
}

TEST(a_refusal_logs_the_mount_the_size_asked_and_the_size_free)
{
	char device[32];
	dev_t number;

	mount_shm("size=1m,reserve");
	number = stat_file(SHM).st_dev;
	snprintf(device, sizeof(device), "%u:%u", major(number), minor(number));
	create_file("first", 768 * KIB);
	assert_errno(ftruncate(create_file("second", 0), 3 * MIB), ENOSPC);
	assert_true(kernel_logged(device) || kernel_logged(SHM));
	assert_true(kernel_logged("3145728"));
	assert_true(kernel_logged("262144"));
}

/* Sizes a file and maps it, lets another take all the room that is left, and then uses it. */
static bool a_full_mount_raises_sigbus(const char *path, const char *rival_path)
{
	static const char page[PAGE];
	int fd = create_file(path, 512 * KIB), rival = create_file(rival_path, 0);
	u8 *bytes = map_file(fd, 512 * KIB);
	bool faulted = false;

	bytes[0] = 1;
	assert_done(madvise(bytes, PAGE, MADV_REMOVE));
	do {
	} while (write(rival, page, PAGE) > 0);
	assert_int_equal(errno, ENOSPC);
	for (size_t at = 0; at < 512 * KIB; at += PAGE)
		faulted |= store_faults(bytes + at, 1);
	return faulted;
}

TEST(a_full_mount_raises_no_sigbus_where_tmpfs_does)
{
	mount_shm("size=1m,reserve");
	mount_at("tmpfs", OTHER, "size=1m");
	assert_true(a_full_mount_raises_sigbus(OTHER "/file", OTHER "/rival"));
	assert_false(a_full_mount_raises_sigbus("file", "rival"));
	assert_int_equal(stat_file("rival").st_size, 512 * KIB);
}

TEST(room_comes_back_when_the_bytes_can_no_longer_be_reached)
{
	int fd;
	u8 *bytes;

	mount_shm("size=1m,reserve");
	fd = create_file("file", MIB);
	assert_done(ftruncate(fd, PAGE + 1));
	assert_int_equal(bytes_used(SHM), 2 * PAGE);
	assert_done(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, MIB));
	assert_int_equal(bytes_used(SHM), MIB);
	assert_done(close(open("file", O_WRONLY | O_TRUNC)));
	assert_int_equal(bytes_used(SHM), 0);

	assert_done(ftruncate(fd, MIB));
	bytes = map_file(fd, MIB);
	assert_done(close(fd));
	assert_done(close(create_file("new", 0)));
	assert_done(rename("new", "file"));
	assert_int_equal(bytes_used(SHM), MIB);
	assert_done(munmap(bytes, MIB));
	assert_int_equal(bytes_used(SHM), 0);

	fd = open(".", O_RDWR | O_TMPFILE, 0600);
	assert_done(ftruncate(fd, MIB));
	assert_int_equal(bytes_used(SHM), MIB);
	assert_done(close(fd));
	assert_done(unlink("file"));
	assert_int_equal(bytes_used(SHM), 0);
}

TEST(noreserve_counts_pages_as_tmpfs_does)
{
	int fd;

	mount_shm("size=1m,noreserve,huge=never");
	fd = create_file("sparse", 1ULL << 40);
	assert_int_equal(bytes_used(SHM), 0);
	assert_int_equal(pwrite(fd, "x", 1, 1ULL << 39), 1);
	assert_int_equal(bytes_used(SHM), PAGE);
	assert_done(punch(fd, 1ULL << 39, PAGE));
	assert_int_equal(bytes_used(SHM), 0);
	assert_errno(fallocate(fd, 0, 0, 2 * MIB), ENOSPC);
	assert_int_equal(bytes_used(SHM), 0);

	assert_true(a_full_mount_raises_sigbus("file", "rival"));
	assert_int_equal(bytes_used(SHM), MIB);
	assert_done(unlink("rival"));
	assert_done(truncate("file", 0));
}

TEST(noreserve_does_not_spend_the_mount_on_large_pages_of_a_sparse_file)
{
	u8 *bytes;

	mount_shm("size=4m,noreserve");
	bytes = map_file(create_file("sparse", 256 * MIB), 256 * MIB);
	for (size_t at = 0; at < 256 * MIB; at += 4 * MIB)
		assert_false(store_faults(bytes + at, 1));
}

TEST(a_remount_leaves_a_file_that_has_bytes_as_it_was)
{
	int reserved, sparse;

	mount_shm("size=1m,reserve");
	reserved = create_file("reserved", 256 * KIB);
	assert_done(remount_shm("noreserve"));
	sparse = create_file("sparse", 8 * MIB);
	assert_errno(ftruncate(reserved, 8 * MIB), ENOSPC);
	assert_done(remount_shm("reserve"));
	assert_done(ftruncate(sparse, 16 * MIB));
	assert_errno(ftruncate(create_file("new", 0), 8 * MIB), ENOSPC);
	assert_int_equal(bytes_used(SHM), 256 * KIB);
}

TEST(nr_inodes_counts_as_on_tmpfs)
{
	static const char *const folders[] = { SHM, OTHER };
	struct statfs room;

	mount_shm("nr_inodes=5");
	mount_at("tmpfs", OTHER, "nr_inodes=5");
	for (size_t i = 0; i < COUNT(folders); i++) {
		assert_done(chdir(folders[i]));
		assert_done(close(create_file("file", 0)));
		assert_done(mkdir("folder", 0700));
		assert_done(symlink("file", "symlink"));
		assert_done(link("file", "link"));
		assert_done(statfs(".", &room));
		assert_int_equal(room.f_files, 5);
		assert_int_equal(room.f_ffree, 0);
		assert_errno(creat("more", 0600), ENOSPC);
		assert_errno(mkdir("more", 0700), ENOSPC);
		assert_errno(link("file", "more"), ENOSPC);
		assert_errno(open(".", O_RDWR | O_TMPFILE, 0600), ENOSPC);
		assert_done(unlink("link"));
		assert_done(creat("more", 0600));

		/* A name that is renamed over counts no longer, though its file has another. */
		assert_done(unlink("symlink"));
		assert_done(link("file", "link"));
		assert_done(rename("more", "link"));
		assert_done(statfs(".", &room));
		assert_int_equal(room.f_ffree, 1);
	}
}

TEST_WITH(a_mount_is_bounded_by_its_own_size_alone, "elastic_max_mb=2")
{
	mount_shm("size=8m,reserve");
	mount_at("dmemory", OTHER, "size=8m");
	make_segment("file", 8 * MIB);
	make_segment(OTHER "/file", 8 * MIB);
	assert_ok(try_create(MIB, DHEAP_ELASTIC));
	assert_int_equal(stats_now().elastic_reserved, RESERVED(MIB));

	assert_done(remount_shm("size=80%"));
	assert_in_range(bytes_total(SHM), machine_bytes() / 5 * 4, machine_bytes() / 5 * 4 + PAGE);
	assert_done(ftruncate(create_file("large", 0), machine_bytes() / 4 * 3));
}

TEST(a_files_pages_are_charged_to_the_cgroup_that_touches_them)
{
	int fd;

	mount_shm("");
	fd = create_file("file", 8 * MIB);
	enter_cgroup("max");
	fill_file(fd, 8 * MIB);
	assert_charged(8 * MIB);
}
