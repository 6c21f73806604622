// SPDX-License-Identifier: MIT
/* Loading the module, and looking at it from outside. */
#include <glob.h>
#include <mntent.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "rig.h"

#define KLOG_READ_ALL 3
#define KLOG_CLEAR 5

int try_parameter(const char *name, const char *value)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/module/dmemory/parameters/%s", name);
	return write_file(path, value);
}

void set_parameter(const char *name, const char *value)
{
	assert_int_equal(try_parameter(name, value), 0);
}

int load_module(const char *parameters)
{
	int fd = open("/dmemory.ko", O_RDONLY);
	int error = syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;

	close(fd);
	return error;
}

int unload_module(void)
{
	return syscall(SYS_delete_module, "dmemory", O_NONBLOCK) ? errno : 0;
}

int library_fd(void)
{
	int fd;

	assert_ok(dmemory_fd(&fd));
	return fd;
}

void clear_kernel_log(void)
{
	assert_int_equal(klogctl(KLOG_CLEAR, NULL, 0), 0);
}

bool kernel_logged(const char *text)
{
	static char log[1 << 16];
	int length = klogctl(KLOG_READ_ALL, log, sizeof(log));

	assert_true(length >= 0);
	return memmem(log, length, text, strlen(text));
}

pid_t lhgc_pid(void)
{
	glob_t paths;
	pid_t pid = 0;

	assert_int_equal(glob("/proc/[0-9]*/comm", 0, NULL, &paths), 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		int fd = open(paths.gl_pathv[i], O_RDONLY);
		char name[16];

		if (read(fd, name, sizeof(name)) == 5 && !memcmp(name, "lhgc\n", 5))
			pid = (pid_t)strtol(paths.gl_pathv[i] + strlen("/proc/"), NULL, 10);
		close(fd);
	}
	globfree(&paths);
	return pid;
}

void hold_up_lhgc(void)
{
	schedule_on(lhgc_pid(), 0, SCHED_OTHER);
	schedule_on(0, 0, SCHED_FIFO);
}

void assert_nothing_left_behind(void)
{
	assert_errno(access(DMEMORY_DEVICE, F_OK), ENOENT);
	assert_errno(access("/sys/kernel/debug/dmemory", F_OK), ENOENT);
	assert_errno(access("/sys/module/dmemory", F_OK), ENOENT);
	WAIT_UNTIL(!lhgc_pid());
}

/* Returns whether there was one. The last comes first, since it may lie on the others. */
static bool detach_last_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	char last[PAGE] = "";

	for (const struct mntent *mount; (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "dmemory"))
			snprintf(last, sizeof(last), "%s", mount->mnt_dir);
	endmntent(mounts);
	if (last[0])
		assert_int_equal(umount2(last, MNT_DETACH), 0);
	return last[0];
}

void detach_mounts(void)
{
	do {
	} while (detach_last_mount());
}
