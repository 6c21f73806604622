// SPDX-License-Identifier: MIT
/* The fuzzer's calls on paths, descriptors and mappings: of files, exports and watches alike. */
#include <linux/falloc.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "../guest/rig_migration.h"
#include "fuzz.h"

static struct mapping {
	u8 *start;
	size_t size;
} mappings[4];

const char *pick_path(void)
{
	return PICK(const char *, SHM "/a", SHM "/a", SHM "/a", SHM "/b", SHM "/b", SHM "/d",
		    SHM "/d/a", SHM "/d/d", SHM, OTHER "/a", OTHER "/b", SHM "/\n\033\"\377",
		    SHM "/a.~1~", SHM "/sem.mp-abcd1234");
}

static struct mapping *pick_mapping(void)
{
	return &mappings[next_pick() % COUNT(mappings)];
}

/* No call may run for long, or reach past the scratch memory. */
static size_t pick_length(void)
{
	return pick_size() % (SCRATCH + 1);
}

static long do_open(void)
{
	const char *path = pick_path();
	int flags = PICK(int, O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_EXCL, O_RDWR, O_RDONLY, O_PATH,
			 O_RDWR | O_TMPFILE, O_RDWR | O_CREAT | O_TRUNC, O_WRONLY | O_APPEND,
			 O_RDWR | O_SYNC, O_RDWR | O_DIRECT);

	keep_fd(open(path, flags | O_NONBLOCK, PICK(int, 0666, 0600, 01666)));
	return 0;
}

/* What shm_open()'s users do, which single calls would seldom hit upon. */
static long do_segment(void)
{
	int fd = open(pick_path(), O_RDWR | O_CREAT | PICK(int, 0, O_EXCL) | O_NONBLOCK, 0666);
	size_t size = pick_length();

	keep_fd(fd);
	if (ftruncate(fd, (off_t)size))
		return -1;
	*pick_mapping() = (struct mapping){
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), size
	};
	return 0;
}

static long do_name(void)
{
	const char *path = pick_path(), *other = pick_path();
	char self[32];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", pick_fd());
	switch (next_pick() % 9) {
	case 0:
		return mkdir(path, PICK(int, 0777, 01777, 02755));
	case 1:
		return remove(path);
	case 2:
		return link(path, other);
	case 3:
		return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
	case 4:
		return symlink(other, path);
	case 5:
		return mkfifo(path, 0666);
	case 6:
		keep_fd(open(self, O_RDWR | O_NONBLOCK));
		return 0;
	default:
		return renameat2(AT_FDCWD, path, AT_FDCWD, other,
				 PICK(int, 0, RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_WHITEOUT));
	}
}

static long do_attribute(void)
{
	struct pollfd fd = { pick_fd(), POLLIN };

	switch (next_pick() % 10) {
	case 0:
		return fchmod(fd.fd, PICK(int, 0666, 01666, 06777, 0));
	case 1:
		return fchown(fd.fd, PICK(int, -1, 0, ALICE, BOB), -1);
	case 2:
		return futimens(fd.fd, NULL);
	case 3:
		return fstat(fd.fd, (void *)scratch);
	case 4:
		return fstatfs(fd.fd, (void *)scratch);
	case 5:
		return fsync(fd.fd);
	case 6:
		return flock(fd.fd, LOCK_EX | LOCK_NB);
	case 7:
		return poll(&fd, 1, 0);
	case 8:
		return posix_fadvise(fd.fd, 0, 0,
				     PICK(int, POSIX_FADV_DONTNEED, POSIX_FADV_WILLNEED));
	default:
		keep_fd(-1);
		return 0;
	}
}

static long do_size(void)
{
	int fd = pick_fd();
	off_t offset = (off_t)pick_size();
	off_t length = (off_t)pick_size();

	switch (next_pick() % 3) {
	case 0:
		return ftruncate(fd, offset);
	case 1:
		return lseek(fd, offset, PICK(int, SEEK_SET, SEEK_END, SEEK_DATA, SEEK_HOLE));
	default:
		return fallocate(fd,
				 PICK(int, 0, FALLOC_FL_KEEP_SIZE, FALLOC_FL_ZERO_RANGE,
				      FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE),
				 offset, length);
	}
}

/*
 * A file that is sent to its own end grows as it is read, by as little as a byte in each step. That
 * is so on tmpfs too, and megabytes of it take the debug kernel many minutes.
 */
static long send_file(int to, int from, off_t offset, size_t size)
{
	struct stat target, source;

	if (!fstat(to, &target) && !fstat(from, &source) && target.st_dev == source.st_dev &&
	    target.st_ino == source.st_ino)
		size %= 2 * PAGE;
	return sendfile(to, from, &offset, size);
}

/* What the target does not take stays in the pipe, which then holds the source's pages. */
static long splice_between(int to, int from, off_t offset, size_t size)
{
	int ends[2];

	if (pipe2(ends, O_NONBLOCK) ||
	    splice(from, &offset, ends[1], NULL, size, SPLICE_F_NONBLOCK) < 0)
		return -1;
	return splice(ends[0], NULL, to, NULL, size / 2, SPLICE_F_NONBLOCK);
}

/* The buffer may be a mapping, also of the same file. */
static long do_transfer(void)
{
	int fd = pick_fd();
	off_t offset = (off_t)pick_size();
	size_t size = pick_length();
	struct mapping *mapping = pick_mapping();
	struct iovec buffer = PICK(struct iovec, { scratch, size }, { scratch, size },
				   { mapping->start, mapping->size },
				   { scratch + SCRATCH - 9, size });

	switch (next_pick() % 7) {
	case 0:
	case 1:
		return preadv(fd, &buffer, 1, offset);
	case 2:
		return send_file(pick_fd(), fd, offset, size);
	case 3:
		return copy_file_range(fd, &offset, pick_fd(), NULL, size, 0);
	case 4:
		return splice_between(pick_fd(), fd, offset, size);
	default:
		return pwritev2(fd, &buffer, 1, offset, PICK(int, 0, 0, RWF_APPEND, RWF_DSYNC));
	}
}

static long do_map(void)
{
	struct mapping *mapping = pick_mapping();
	int fd = pick_fd();
	int protection = PICK(int, PROT_READ | PROT_WRITE, PROT_READ);
	int flags = PICK(int, MAP_SHARED, MAP_SHARED | MAP_POPULATE, MAP_PRIVATE);

	mapping->size = pick_length();
	mapping->start = mmap(NULL, mapping->size, protection, flags, fd,
			      PICK(off_t, 0, 0, PAGE, 2 * MIB));
	return 0;
}

/* The kernel touches the pages, so a missing one is an error and not a signal. */
static long do_use_mapping(void)
{
	struct mapping *mapping = pick_mapping(), old = *mapping;
	size_t size = pick_length();
	struct iovec pages = { old.start, old.size };
	int ends[2];

	if (!old.start || old.start == MAP_FAILED)
		return -1;
	switch (next_pick() % 10) {
	case 0:
		mapping->start = NULL;
		return munmap(old.start, old.size);
	case 1:
		*mapping = (struct mapping){ mremap(old.start, old.size, size, MREMAP_MAYMOVE),
					     size };
		return 0;
	case 2:
		return msync(old.start, old.size, MS_SYNC);
	case 3:
		return mprotect(old.start, old.size, PICK(int, PROT_READ | PROT_WRITE, PROT_READ));
	case 4:
		/* The pipe keeps the pages after the heap has gone. */
		return pipe2(ends, O_NONBLOCK) ? -1 :
						 vmsplice(ends[1], &pages, 1, SPLICE_F_NONBLOCK);
	case 5:
		return mlock(old.start, size < old.size ? size : old.size);
	case 6:
		return bind_to(old.start, old.size,
			       PICK(int, MPOL_BIND, MPOL_INTERLEAVE, MPOL_PREFERRED),
			       1 + next_pick() % 3, MPOL_MF_MOVE);
	default:
		return madvise(old.start, old.size,
			       PICK(int, MADV_POPULATE_WRITE, MADV_POPULATE_READ, MADV_DONTNEED,
				    MADV_REMOVE, MADV_PAGEOUT, MADV_HUGEPAGE, MADV_WILLNEED));
	}
}

static long (*const calls[])(void) = {
	do_open,	do_open,	do_segment, do_segment,	 do_name,     do_name,
	do_attribute,	do_size,	do_size,    do_transfer, do_transfer, do_map,
	do_use_mapping, do_use_mapping, do_xattr,   do_acl,	 do_flags,    do_handle,
};

const unsigned int file_kinds = COUNT(calls);

void call_file(unsigned int kind)
{
	/* The kernel's own codes start at 512, and must not get out. */
	assert_true(calls[kind]() >= 0 || errno < 256);
}
