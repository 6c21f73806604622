// SPDX-License-Identifier: MIT
/* Runs one of the fuzzer's programs. */
#include <linux/kcov.h>

#include "fuzz.h"

#define SECRET "what an earlier heap held"
#define STUCK_SECONDS 80

enum {
	FAIL_NEXT_CALL,
	END_PROCESS,
	CONTROL_KINDS
};
enum ending {
	EXITS,
	IS_KILLED,
	STAYS,
	ENDINGS
};

u8 *scratch;
u64 first_id;
int device_fd;
static struct call running;
static unsigned int picks_used;
static int fds[6] = { -1, -1, -1, -1, -1, -1 };
static unsigned int fd_count;

u8 next_pick(void)
{
	return running.picks[picks_used++ % COUNT(running.picks)];
}

u64 pick_size(void)
{
	return PICK(u64, 0, 0, 0, 1, 100, 1000, PAGE - 1, PAGE, PAGE, PAGE + 1, 16 * PAGE, 100000,
		    CAPACITY, CAPACITY + 1, SPAN(2), SPAN(3), SPAN(7), MIB, 2 * MIB, 2 * MIB + 1,
		    3 * MIB, 4 * MIB, 1ULL << 32, INT64_MAX, ~0ULL);
}

int pick_fd(void)
{
	return fds[next_pick() % (fd_count ? fd_count : 1) % COUNT(fds)];
}

void keep_fd(int fd)
{
	int *place = &fds[fd_count++ % COUNT(fds)];

	close(*place);
	*place = fd;
}

static unsigned int kind_of(const struct call *call)
{
	return call->kind % (CONTROL_KINDS + ioctl_kinds + file_kinds + mount_kinds);
}

static void make_call(const struct call *call)
{
	unsigned int kind = kind_of(call) - CONTROL_KINDS;

	running = *call;
	picks_used = 0;
	if (kind < ioctl_kinds)
		call_ioctl(kind);
	else if (kind - ioctl_kinds < file_kinds)
		call_file(kind - ioctl_kinds);
	else
		call_mount(kind - ioctl_kinds - file_kinds);
	assert_null(memmem(scratch, 256, SECRET, strlen(SECRET)));
}

static void fail_nth(unsigned int nth)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", nth);
	assert_int_equal(write_file("/proc/thread-self/fail-nth", text), 0);
}

static void make_calls(const struct call *call, const struct call *end, uid_t user)
{
	bool failing = false;

	device_fd = library_fd();
	become(user);
	/* A program may write to a FIFO that has lost its reader. */
	signal(SIGPIPE, SIG_IGN);
	for (; call < end; call++) {
		if (kind_of(call) == FAIL_NEXT_CALL) {
			fail_nth(1 + call->picks[0] % 8);
			failing = true;
			continue;
		}
		make_call(call);
		if (failing)
			fail_nth(0);
		failing = false;
	}
}

/* A seed does not replay exactly, since timing changes the coverage. So this shows all it can. */
static void report_stuck_caller(pid_t caller)
{
	static const char *const files[] = { "stat", "syscall", "stack", "mounts" };
	char path[32];

	/* The kernel shows no stack of a task that is running, so it must share this processor. */
	schedule_on(caller, 0, SCHED_OTHER);
	schedule_on(0, 0, SCHED_FIFO);
	for (size_t i = 0; i < COUNT(files); i++) {
		snprintf(path, sizeof(path), "/proc/%d/%s", caller, files[i]);
		printf("# %s:\n%s", path, read_file(path));
	}
	fail_msg("a process has not made its calls in %d s", STUCK_SECONDS);
}

/* Returns its status, once the process has ended or stopped itself. */
static int await_calls(pid_t pid)
{
	static const struct timespec patience = { STUCK_SECONDS };
	sigset_t changed;
	int status;

	sigemptyset(&changed);
	sigaddset(&changed, SIGCHLD);
	assert_done(sigprocmask(SIG_BLOCK, &changed, NULL));
	while (waitpid(pid, &status, WNOHANG | WUNTRACED) != pid)
		if (sigtimedwait(&changed, NULL, &patience) < 0 && errno == EAGAIN)
			report_stuck_caller(pid);
	return status;
}

/* Returns the process if it stays. Only one at a time can be traced. */
static pid_t run_process(const struct call *call, const struct call *end, struct call last,
			 int kcov)
{
	static const uid_t users[] = { 0, 0, ALICE, BOB };
	static const int statuses[ENDINGS] = {
		[IS_KILLED] = SIGKILL, [STAYS] = W_STOPCODE(SIGSTOP)
	};
	enum ending ending = last.picks[1] % ENDINGS;
	pid_t pid;

	IN_BACKGROUND(pid) {
		assert_done(ioctl(kcov, KCOV_ENABLE, KCOV_TRACE_PC));
		make_calls(call, end, users[last.picks[0] % COUNT(users)]);
		assert_done(ioctl(kcov, KCOV_DISABLE, 0));
		if (ending == STAYS)
			raise(SIGSTOP);
		if (ending == IS_KILLED && !setpgid(0, 0))
			raise(SIGKILL);
	}
	assert_int_equal(await_calls(pid), statuses[ending]);
	return ending == STAYS ? pid : 0;
}

static void leave_secret(u32 flags)
{
	D_HEAP_POINTER heap = create_with(PAGE, flags);

	assert_ok(DWriteHeap(heap, 0, SECRET, strlen(SECRET)));
	first_id = heap->generation + 1;
	assert_ok(DCloseHeap(heap));
}

static int unlink_heap(const struct dmemory_heap_info *heap, void *unused)
{
	DUnlinkHeap(heap->name);
	return 0;
}

static void set_up(void)
{
	static const char *const defaults[][2] = {
		{ "scan_ms", "20" },	       { "idle_scans", "1" },
		{ "idle_policy", "pressure" }, { "fit", "best" },
		{ "user_quota_pct", "100" },   { "elastic_max_mb", "24" },
		{ "attic_max_mb", "64" },
	};

	for (size_t i = 0; i < COUNT(defaults); i++)
		set_parameter(defaults[i][0], defaults[i][1]);
	leave_secret(0);
	leave_secret(DHEAP_ELASTIC);
	mount_at("dmemory", SHM, "size=8m,nr_inodes=6");
}

void run_program(const struct call *calls, size_t count, int kcov)
{
	const struct call *first = calls, *end = calls + count;
	pid_t staying[UINT8_MAX + 1];
	size_t processes = 0;

	set_up();
	for (const struct call *call = calls; call < end; call++) {
		if (kind_of(call) != END_PROCESS && call + 1 < end)
			continue;
		staying[processes++] = run_process(first, call, *call, kcov);
		first = call + 1;
	}
	while (processes--)
		if (staying[processes])
			kill_and_reap(staying[processes]);
	detach_mounts();
	assert_ok(dmemory_list(unlink_heap, NULL));
	WAIT_UNTIL(DSTATUS_IS_OK(dmemory_collect(0)) && stores_are_empty());
}
