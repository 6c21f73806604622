// SPDX-License-Identifier: MIT
/* The fuzzer's mounts, their options, and the attic. */
#include "fuzz.h"

enum {
	MOUNT,
	REMOUNT,
	UNMOUNT,
	LEAVE_SEGMENT,
	SET_ASIDE,
	SHOW,
	MOUNT_KINDS
};

const unsigned int mount_kinds = MOUNT_KINDS;

static void add_option(FILE *options)
{
	const char *key = PICK(const char *,
			       "size=", "size=", "nr_inodes=", "mode=", "uid=", "gid=", "huge=",
			       "linger=", "keep=", "remove=", "expire=", "collect=", "collect=safe",
			       "collect=killed", "collect=exited", "collect=never", "huge=never",
			       "keep=a*", "remove=[bd]", "linger=0", "inode32", "inode64", "noswap",
			       "noreserve", "reserve", "autoreserve", "unknown", "");

	fputs(key, options);
	if (*key && key[strlen(key) - 1] == '=')
		fputs(PICK(const char *, "0", "1", "3", "64k", "1M", "4MiB", "1g", "1%", "200%",
			   "777", "1000", "4294967295", "18446744073709551615", "99999999999e",
			   "-1", "1x", "", "*", "/b", "[a-", "\\", "\n \"", "NEVER", "always"),
		      options);
	fputc(',', options);
}

static void mount_with_options(const char *folder, unsigned long flags)
{
	char text[256];
	FILE *options = fmemopen(text, sizeof(text), "w");

	for (int left = 1 + next_pick() % 3; left; left--)
		add_option(options);
	fclose(options);
	mount("dmemory", folder, "dmemory", flags, text);
}

static void show(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd >= 0 && read(fd, scratch, SCRATCH) >= 0)
		close(fd);
}

/* Single calls seldom leave a segment that has pages, and then little would go to the attic. */
static void leave_segment(void)
{
	const char *path = pick_path();
	off_t size = PICK(off_t, 1, PAGE, 20 * PAGE, 20 * PAGE, 2 * MIB + 1);
	bool is_killed = next_pick() % 2;
	pid_t creator = fork();

	if (!creator) {
		int fd = open(path, O_RDWR | O_CREAT | O_NONBLOCK, 0666);

		if (!ftruncate(fd, size) && pwrite(fd, "x", 1, size - 1) == 1 && is_killed)
			raise(SIGKILL);
		_exit(0);
	}
	if (creator > 0)
		wait_status(creator);
	dmemory_collect(DMEMORY_COLLECT_SET_ASIDE);
}

void call_mount(unsigned int kind)
{
	switch (kind) {
	case MOUNT:
		return mount_with_options(OTHER, 0);
	case REMOUNT:
		return mount_with_options(SHM, MS_REMOUNT | (next_pick() % 8 ? 0 : MS_RDONLY));
	case UNMOUNT:
		umount2(OTHER, PICK(int, 0, MNT_DETACH));
		return;
	case LEAVE_SEGMENT:
		return leave_segment();
	case SET_ASIDE:
		dmemory_collect(DMEMORY_COLLECT_SET_ASIDE);
		return;
	default:
		return show(PICK(const char *, "/proc/self/mounts", "/proc/self/maps", DUMP_PATH));
	}
}
