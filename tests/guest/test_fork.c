// SPDX-License-Identifier: MIT
/* Holds across fork, exec, daemons and threads. */
#include <linux/landlock.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "rig.h"

ON_BOTH_STORES;

#define THREADS 8

TEST(a_childs_close_and_exit_leave_the_parents_holds)
{
	D_HEAP_POINTER closed = create(0), kept = create(0);
	int fd = library_fd();

	write_pattern(closed, 1);
	IN_CHILD() {
		assert_int_equal(library_fd(), fd);
		assert_int_equal(stat_of(closed).holders, 2);
		assert_pattern(closed, 1);
		write_pattern(kept, 2);
		assert_ok(DCloseHeap(closed));
		assert_every_call_gives(closed, DEPRESSURE_HEAP_UNDEFINED);
		create(0);
		IN_CHILD() {
			assert_pattern(kept, 2);
			assert_every_call_gives(closed, DEPRESSURE_HEAP_UNDEFINED);
		}
	}
	assert_ok(dmemory_collect(0));
	assert_int_equal(dmemory_heap_count(), 2);
	assert_int_equal(stat_of(kept).holders, 1);
	assert_pattern(closed, 1);
	assert_pattern(kept, 2);
}

TEST(a_parents_death_leaves_the_childs_holds)
{
	pid_t parent, child;

	IN_HOLDER(parent) {
		D_HEAP_POINTER inherited = create(0);

		write_pattern(inherited, 1);
		IN_BACKGROUND(child) {
			reach_step(1);
			await_step(2);
			assert_pattern(inherited, 1);
			assert_int_equal(info_of(inherited).pids[0], getpid());
			assert_ok(DCloseHeap(inherited));
			reach_step(3);
		}
		await_step(1);
		create(0);
	}
	kill_and_reap(parent);
	assert_ok(dmemory_collect(0));
	assert_int_equal(dmemory_heap_count(), 1);
	reach_step(2);
	await_step(3);
	assert_int_equal(dmemory_heap_count(), 0);
}

TEST(exec_ends_the_holds)
{
	D_HEAP_POINTER heap = create(0);
	pid_t child;

	IN_BACKGROUND(child)
		execlp("sleep", "sleep", "1000", NULL);
	WAIT_UNTIL(stat_of(heap).holders == 1);
	kill_and_reap(child);
}

TEST(if_the_copy_fails_the_childs_handles_are_undefined)
{
	D_HEAP_POINTER heap = create(0);
	struct rlimit usual, full;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	full = (struct rlimit){ library_fd() + 1, usual.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &full), 0);
	IN_CHILD() {
		assert_every_call_gives(heap, DEPRESSURE_HEAP_UNDEFINED);
		assert_pattern(create(0), 0);
	}
	assert_pattern(heap, 0);
}

TEST(a_sandbox_that_forbids_the_device_still_passes_holds_on)
{
	struct landlock_ruleset_attr no_files = { .handled_access_fs =
							  LANDLOCK_ACCESS_FS_READ_FILE };
	long rules = syscall(SYS_landlock_create_ruleset, &no_files, sizeof(no_files), 0);
	D_HEAP_POINTER heap = create(0);

	if (rules < 0)
		skip_test("this kernel has no Landlock");
	assert_int_equal(syscall(SYS_landlock_restrict_self, rules, 0), 0);
	assert_errno(open(DMEMORY_DEVICE, O_RDWR), EACCES);
	IN_CHILD()
		assert_pattern(heap, 0);
}

static void close_all_but(int spared)
{
	for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
		if (fd != spared)
			close(fd);
}

/* Returns in a grandchild that is no longer root and cannot open the device. */
static void daemonize(bool spare)
{
	assert_int_equal(chmod(DMEMORY_DEVICE, 0600), 0);
	become(ALICE);
	if (rig_fork()) {
		await_step(1);
		_exit(0);
	}
	if (rig_fork())
		_exit(0);
	close_all_but(spare ? library_fd() : -1);
}

TEST(a_daemon_that_spares_the_descriptor_keeps_its_heaps)
{
	D_HEAP_POINTER heap = create(0);

	write_pattern(heap, 1);
	daemonize(true);
	assert_pattern(heap, 1);
	assert_int_equal(stat_of(heap).uid, 0);
	assert_int_equal(stat_of(create(0)).uid, ALICE);
	reach_step(1);
}

TEST(a_daemon_that_closes_everything_gets_errors)
{
	D_HEAP_POINTER heap = create(0);

	daemonize(false);
	assert_every_call_gives(heap, DEPRESSURE_HEAP_UNDEFINED);
	assert_null(DCreateHeap("test"));
	assert_status(dmemory_last_status(), PERMISSION_DENIED);
	reach_step(1);
}

/* Closes the library's descriptor, and gives its number to another file. */
static int usurp_descriptor(const char *path)
{
	int fd = library_fd(), other = open(path, O_RDWR);

	assert_int_equal(dup2(other, fd), fd);
	close(other);
	return fd;
}

BLOCK_TEST(a_reused_descriptor_number_is_left_alone)
{
	static const char *const paths[] = { "/dev/null", "/dev/urandom", "/command",
					     DMEMORY_DEVICE };

	for (size_t i = 0; i < COUNT(paths); i++) {
		/* A fork, a call on a handle or a create may be the first to notice. */
		for (int first = 0; first < 3; first++) {
			D_HEAP_POINTER old = create(0), heap;
			int fd = usurp_descriptor(paths[i]);

			if (first == 0) {
				IN_CHILD()
					assert_int_equal(fcntl(fd, F_GETFD), 0);
			}
			if (first == 1)
				assert_every_call_gives(old, DEPRESSURE_HEAP_UNDEFINED);
			heap = create(0);
			assert_int_not_equal(library_fd(), fd);
			assert_int_equal(close(fd), 0);
			assert_pattern(heap, 0);
			assert_every_call_gives(old, DEPRESSURE_HEAP_UNDEFINED);
		}
	}
}

BLOCK_TEST(the_library_keeps_off_standard_input)
{
	close(STDIN_FILENO);
	assert_true(library_fd() > STDERR_FILENO);
	assert_int_equal(fcntl(library_fd(), F_GETFD), FD_CLOEXEC);
	assert_errno(fcntl(STDIN_FILENO, F_GETFD), EBADF);
}

static void run_threads(void *(*body)(void *argument), void (*meanwhile)(void))
{
	pthread_t threads[THREADS];

	for (uintptr_t i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, body, (void *)i), 0);
	if (meanwhile)
		meanwhile();
	for (size_t i = 0; i < THREADS; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
}

/* More than the module copies without a break. */
#define RECORD (300 * 1024)
static D_HEAP_POINTER common;

static void *write_and_read(void *argument)
{
	u8 mine = (u8)(uintptr_t)argument + 1, *bytes = malloc(RECORD);
	D_HEAP_POINTER own = create(RECORD);

	for (unsigned int round = 0; round < scaled(25, 250); round++) {
		memset(bytes, mine, RECORD);
		assert_ok(DWriteHeap(own, 0, bytes, RECORD));
		assert_ok(DWriteHeap(common, 0, bytes, RECORD));
		assert_ok(DReadHeap(common, 0, bytes, RECORD));
		assert_int_equal(memcmp(bytes, bytes + 1, RECORD - 1), 0);
		assert_ok(DReadHeap(own, RECORD - 1, bytes, 1));
		assert_int_equal(bytes[0], mine);

		assert_null(DCreateHeap(mine % 2 ? NULL : (char *)8));
		sched_yield();
		assert_int_equal(dmemory_last_status(),
				 mine % 2 ? DEPRESSURE_NULL_DATA : DEPRESSURE_INVALID_POINTER);
	}
	free(bytes);
	return NULL;
}

TEST_WITH(eight_threads_see_no_torn_read, "scan_ms=1")
{
	common = create(RECORD);
	run_threads(write_and_read, NULL);
}

static atomic_bool stopping;
static _Atomic u64 latest;

static void *use_what_others_close(void *argument)
{
	while (!stopping) {
		D_HEAP_POINTER mine = create(0);
		dh_heap_t theirs = { 0, DHEAP_MAGIC, atomic_exchange(&latest, mine->generation) };
		dstatus_t status = DWriteHeap(&theirs, 0, "x", 1);
		void *address;
		u64 length;

		assert_true(!status || status == DEPRESSURE_HEAP_UNDEFINED);
		status = DMapHeap(&theirs, 0, &address, &length);
		assert_true(!status || status == DEPRESSURE_HEAP_UNDEFINED);
		assert_ok(DCloseHeap(mine));
		if (!status)
			assert_ok(DUnmapHeap(address, length));
	}
	return NULL;
}

static void fork_often(void)
{
	for (unsigned int round = 0; round < scaled(8, 60); round++)
		IN_CHILD()
			assert_ok(DCloseHeap(create(0)));
	stopping = true;
}

TEST(threads_race_close_and_fork)
{
	run_threads(use_what_others_close, fork_often);
}
