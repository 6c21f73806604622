// SPDX-License-Identifier: MIT
/* Shorthand for mounting the file system, and for making and inspecting its files. */
#include "files.h"

#include <sys/prctl.h>
#include <sys/sysmacros.h>

#define PATTERN 7

void isolate_mounts(void)
{
	assert_done(unshare(CLONE_NEWNS));
	assert_done(mount("tmpfs", "/tmp", "tmpfs", 0, NULL));
	umask(0);
}

void mount_at(const char *type, const char *folder, const char *options)
{
	assert_true(!mkdir(folder, 0755) || errno == EEXIST);
	assert_done(mount(type, folder, type, 0, options));
}

void mount_shm(const char *options)
{
	isolate_mounts();
	mount_at("dmemory", SHM, options);
	assert_done(chdir(SHM));
}

int remount_shm(const char *options)
{
	return mount(NULL, SHM, NULL, MS_REMOUNT, options);
}

u64 bytes_total(const char *path)
{
	struct statfs room;

	assert_done(statfs(path, &room));
	return room.f_blocks * room.f_bsize;
}

u64 bytes_used(const char *path)
{
	struct statfs room;

	assert_done(statfs(path, &room));
	return (room.f_blocks - room.f_bfree) * room.f_bsize;
}

int create_file(const char *path, u64 size)
{
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0666);

	assert_done(fd);
	assert_done(ftruncate(fd, size));
	return fd;
}

u8 *map_file(int fd, u64 size)
{
	return map_fd(fd, size, MAP_SHARED);
}

void fill_file(int fd, u64 size)
{
	u8 *bytes = map_file(fd, size);

	make_pattern(bytes, size, PATTERN);
	assert_done(munmap(bytes, size));
}

void make_segment(const char *path, u64 size)
{
	int fd = create_file(path, size);

	fill_file(fd, size);
	close(fd);
}

void abandon(const char *path, u64 size)
{
	abandon_in_group(path, size, 0);
}

void abandon_in_group(const char *path, u64 size, pid_t group)
{
	IN_VICTIM()
	{
		assert_done(setpgid(0, group));
		make_segment(path, size);
	}
}

void assert_whole(int fd, u64 size)
{
	u8 *found = malloc(size + 1);

	assert_int_equal(pread(fd, found, size + 1, 0), size);
	assert_bytes(found, size, PATTERN);
	free(found);
}

void assert_intact(const char *path, u64 size)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		fail_msg("%s: %s", path, strerror(errno));
	assert_whole(fd, size);
	close(fd);
}

struct stat stat_file(const char *path)
{
	struct stat status;

	assert_done(lstat(path, &status));
	return status;
}

static sigjmp_buf after_fault;

static void leave_fault(int signal_number)
{
	siglongjmp(after_fault, 1);
}

bool store_faults(volatile u8 *address, u8 value)
{
	sighandler_t before = signal(SIGBUS, leave_fault);
	volatile bool faulted = true;

	if (!sigsetjmp(after_fault, 1)) {
		*address = value;
		faulted = false;
	}
	signal(SIGBUS, before);
	return faulted;
}

void reap_killed(pid_t pid, int signal_number)
{
	int status = wait_status(pid);

	assert_true(WIFSIGNALED(status));
	assert_int_equal(WTERMSIG(status), signal_number);
}

pid_t start_group(void)
{
	pid_t leader;

	IN_HOLDER(leader) {
		assert_done(prctl(PR_SET_PDEATHSIG, SIGKILL));
		assert_done(setpgid(0, 0));
	}
	return leader;
}

void collect(void)
{
	assert_ok(dmemory_collect(0));
	assert_ok(dmemory_collect(0));
}

static int keep_same_file(const struct dmemory_heap_info *heap, void *context)
{
	struct dmemory_heap_info *wanted = context;

	if (heap->inode != wanted->inode || heap->device_major != wanted->device_major ||
	    heap->device_minor != wanted->device_minor)
		return 0;
	*wanted = *heap;
	return 1;
}

struct dmemory_heap_info info_of_file(const char *path)
{
	struct stat status = stat_file(path);
	struct dmemory_heap_info info = {
		.inode = status.st_ino,
		.device_major = major(status.st_dev),
		.device_minor = minor(status.st_dev),
	};

	assert_ok(dmemory_list(keep_same_file, &info));
	assert_int_not_equal(info.stat.id, 0);
	return info;
}

static int keep_latest(const struct dmemory_collection *entry, void *context)
{
	struct dmemory_collection *latest = context;

	if (entry->sequence > latest->sequence)
		*latest = *entry;
	return 0;
}

struct dmemory_collection last_collection(void)
{
	struct dmemory_collection latest = { 0 };

	assert_ok(dmemory_history(keep_latest, &latest));
	assert_int_not_equal(latest.sequence, 0);
	return latest;
}
