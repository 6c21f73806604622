// SPDX-License-Identifier: MIT
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "rig_memory.h"

#define DROP_CACHES "/proc/sys/vm/drop_caches"

dstatus_t try_create(u64 capacity, u32 flags)
{
	D_HEAP_POINTER heap;

	return DCreateHeapEx("test", capacity, flags | store_flag, &heap);
}

u64 resident(D_HEAP_POINTER heap)
{
	return stat_of(heap).resident_kib * 1024ULL;
}

void assert_bytes(const u8 *bytes, size_t size, u64 seed)
{
	u8 *expected = malloc(size + 1);

	make_pattern(expected, size, seed);
	if (memcmp(bytes, expected, size) != 0)
		assert_memory_equal(bytes, expected, size);
	free(expected);
}

static u64 number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	if (!found)
		fail_msg("no %s in %s", key, text);
	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

u64 number_in(const char *path, const char *key)
{
	char *text = read_file(path);
	u64 number = number_after(text, key);

	free(text);
	return number;
}

u64 mapping_bytes(const void *start, const char *key)
{
	char heading[24], *smaps = read_file("/proc/self/smaps");
	u64 kib;

	snprintf(heading, sizeof(heading), "\n%08llx-", POINTER(start));
	assert_non_null(strstr(smaps, heading));
	kib = number_after(strstr(smaps, heading), key);
	free(smaps);
	return kib * 1024;
}

u64 machine_bytes(void)
{
	struct sysinfo machine;

	assert_int_equal(sysinfo(&machine), 0);
	return (u64)machine.totalram * machine.mem_unit;
}

u8 *map_fd(int fd, size_t size, int type)
{
	u8 *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, type, fd, 0);

	assert_ptr_not_equal(mapping, MAP_FAILED);
	return mapping;
}

void touch(u8 *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		((volatile u8 *)bytes)[at] = 1;
}

int wait_status(pid_t pid)
{
	int status;

	assert_int_equal(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), pid);
	return status;
}

int signal_from_reading(const u8 *byte)
{
	pid_t reader;

	IN_BACKGROUND(reader) {
		signal(SIGBUS, SIG_DFL);
		signal(SIGSEGV, SIG_DFL);
		(void)*(const volatile u8 *)byte;
	}
	return WTERMSIG(wait_status(reader));
}

const char *cgroup_file(const char *name)
{
	static char path[96];

	snprintf(path, sizeof(path), "/sys/fs/cgroup/test-%d/%s", getpgrp(), name);
	return path;
}

void enter_cgroup(const char *limit)
{
	assert_int_equal(write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory"), 0);
	assert_true(!mkdir(cgroup_file(""), 0755) || errno == EEXIST);
	assert_int_equal(write_file(cgroup_file("memory.max"), limit), 0);
	assert_int_equal(write_file(cgroup_file("cgroup.procs"), "0"), 0);
}

/*
 * memory.current will not do, since it includes up to 64 pages that each processor has charged in
 * advance. memory.stat leaves those out, but may lag by two seconds.
 */
static bool is_charged(u64 size)
{
	const char *stat = cgroup_file("memory.stat");
	u64 pages = number_in(stat, "\nfile ");

	return pages >= size &&
	       pages + number_in(stat, "anon ") + number_in(stat, "\nkernel ") < size + MIB;
}

void assert_charged(u64 size)
{
	WAIT_UNTIL(is_charged(size));
}

int punch(int fd, u64 offset, u64 size)
{
	return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
			 (off_t)size);
}

void drop_caches(void)
{
	assert_int_equal(write_file(DROP_CACHES, "1"), 0);
}

void need_huge_pages(void)
{
	if (access(THP, F_OK))
		skip_test("this kernel has no transparent huge pages");
	if (PAGE != 4096)
		skip_test("a huge page of this kernel is too large for the page cache");
	if (sizeof(void *) < 8)
		skip_test("the kernel aligns no mapping for a 32-bit program");
	/* A page that another processor has just added cannot be joined with others. */
	schedule_on(0, 0, SCHED_OTHER);
}

u64 huge_part_of(int fd, size_t size)
{
	u8 *mapping = map_fd(fd, size, MAP_SHARED);
	u64 huge;

	for (size_t at = 0; at < size; at += HUGE_PAGE)
		(void)((volatile u8 *)mapping)[at];
	huge = mapping_bytes(mapping, "FilePmdMapped:");
	assert_int_equal(munmap(mapping, size), 0);
	return huge;
}

int open_disk(void)
{
	int fd = open("/var/lib/dmemory", O_RDWR | O_TMPFILE | O_DIRECT, 0600);

	assert_return_code(fd, errno);
	return fd;
}
