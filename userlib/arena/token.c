// SPDX-License-Identifier: MIT
/*
 * A token is a number from which any process can tell whether its maker lives.
 *
 * All eventfds on a machine share one inode, whatever their namespaces. A token
 * is a random offset in it, on which its maker keeps an open file description
 * lock. The kernel drops that at exit or exec, once no thread can run any more.
 * A pid would not do: it is reused, and means nothing in another namespace. Nor
 * would a robust mutex: it differs between ABIs, puts pointers in memory that
 * others can damage, and looks held for ever in a copy of the arena.
 *
 * Where the lock is refused (no CONFIG_FILE_LOCKING, or a stranger has locked
 * the whole inode), the token is a pid and its namespace. Such a token can seem
 * alive for too long, but never dead too soon.
 */
#include "token.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECKSUM_BITS 24
#define PID_BITS 22
#define BY_PID (1ULL << 39) /* in the body, which lies above the checksum */

static u64 token_of(u64 body)
{
	return body << CHECKSUM_BITS | mix(body ^ FORMAT_MAGIC) >> (64 - CHECKSUM_BITS);
}

bool darena__token_is_valid(u64 token)
{
	return token == token_of(token >> CHECKSUM_BITS);
}

bool darena__token_is_pid(u64 token)
{
	return token >> CHECKSUM_BITS & BY_PID;
}

static struct flock byte_at(u64 token)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = (off_t)token, .l_len = 1 };
}

/* F_GETLK, unlike F_OFD_GETLK, also reports the lock of the descriptor that asks. */
static bool is_locked(int fd, u64 token)
{
	struct flock lock = byte_at(token);

	if (fcntl(fd, F_GETLK, &lock))
		return errno != EINVAL;
	return lock.l_type == F_WRLCK && lock.l_start == (off_t)token && lock.l_len == 1;
}

/* Namespaces that exist together have inode numbers close together. */
static u64 pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : 0x10000 | (u16)status.st_ino;
}

static bool pid_is_alive(u64 body)
{
	struct pollfd process = { .events = POLLIN };
	u64 namespace = pid_namespace();
	bool exited;

	if (!namespace || (body & ~BY_PID) >> PID_BITS != namespace)
		return true;
	process.fd = (int)syscall(SYS_pidfd_open, (pid_t)(body % (1U << PID_BITS)), 0);
	if (process.fd < 0)
		return errno != ESRCH;
	exited = poll(&process, 1, 0) > 0;
	close(process.fd);
	return !exited;
}

bool darena__make_token(struct membership *member)
{
	u64 body;

	member->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (member->fd < 0)
		return false;
	if (!getentropy(&body, sizeof(body))) {
		struct flock lock;

		member->token = token_of(body % BY_PID);
		lock = byte_at(member->token);
		if (!fcntl(member->fd, F_OFD_SETLK, &lock))
			return true;
	}
	close(member->fd);
	member->fd = -1;
	member->token = token_of(BY_PID | pid_namespace() << PID_BITS | getpid());
	return true;
}

/* Only through the locking descriptor is a lock there for F_GETLK and not for F_OFD_GETLK. */
bool darena__token_is_kept(const struct membership *member)
{
	struct flock lock = byte_at(member->token);

	if (member->fd < 0)
		return member->token != 0;
	return !fcntl(member->fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK &&
	       is_locked(member->fd, member->token);
}

void darena__drop_token(struct membership *member)
{
	if (member->fd >= 0 && darena__token_is_kept(member))
		close(member->fd);
	member->fd = -1;
	member->token = 0;
}

bool darena__token_is_alive(const struct membership *asker, u64 token)
{
	bool alive;
	int fd;

	if (darena__token_is_pid(token))
		return pid_is_alive(token >> CHECKSUM_BITS);
	if (asker->fd >= 0 && darena__token_is_kept(asker))
		return is_locked(asker->fd, token);
	fd = eventfd(0, EFD_CLOEXEC);
	if (fd < 0)
		return true;
	alive = is_locked(fd, token);
	close(fd);
	return alive;
}
