// SPDX-License-Identifier: MIT
/*
 * The process's descriptor of /dev/dmemory, through close() and fork().
 *
 * A program may close the descriptor behind the library's back, and its number
 * may then go to any other file. So it counts as the library's own only while
 * the kernel gives the same holder id for it.
 */
#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "status.h"

/* Taken for writing across fork(), which a stream of creates must not starve. */
static pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static bool fork_handlers_set;
atomic_bool dmemory__no_inherit_used;

/* Guards changes to all that follows. Nests inside fork_gate. */
static pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;
atomic_int dmemory__device = -1;
static _Atomic u64 holder_id;
static bool initialized;
static int copy_for_child = -1;
static int cancel_state;

bool dmemory__block_fork(void)
{
	return !__libc_single_threaded && !pthread_rwlock_rdlock(&fork_gate);
}

void dmemory__allow_fork(bool blocked)
{
	if (blocked)
		pthread_rwlock_unlock(&fork_gate);
}

/* open() and close() are cancellation points, which would leave the lock taken. */
static void lock_device(void)
{
	pthread_mutex_lock(&device_lock);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
}

static void unlock_device(void)
{
	int state = cancel_state;

	pthread_mutex_unlock(&device_lock);
	pthread_setcancelstate(state, NULL);
}

/* Returns 0 if @fd is no open of the device. */
static u64 holder_id_of(int fd)
{
	struct dmemory_version_args version = { 0 };

	return fd < 0 || ioctl(fd, DMEMORY_IOC_VERSION, &version) < 0 ? 0 : version.holder;
}

/* Forgets a descriptor that is no longer the library's. */
static bool have_device(void)
{
	if (dmemory__device >= 0 && holder_id_of(dmemory__device) != holder_id)
		dmemory__device = -1;
	return dmemory__device >= 0;
}

/* A daemon that closed everything is about to put /dev/null on 0, 1 and 2. */
static int move_above_stdio(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(fd);
	return moved;
}

static dstatus_t open_device(void)
{
	int fd;
	u64 id;

	if (!fork_handlers_set)
		return DEPRESSURE_OUT_OF_MEMORY;
	fd = open(DMEMORY_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0 && (errno == ENOENT || errno == ENODEV || errno == ENXIO))
		return DEPRESSURE_NOT_INITIALIZED;
	if (fd < 0)
		return dmemory__status_of(errno);
	if (fd <= STDERR_FILENO)
		fd = move_above_stdio(fd);
	if (fd < 0)
		return DEPRESSURE_OUT_OF_MEMORY;

	id = holder_id_of(fd);
	if (!id) {
		close(fd);
		return DEPRESSURE_NOT_INITIALIZED;
	}
	dmemory__device = fd;
	holder_id = id;
	return DEPRESSURE_STATUS_OK;
}

static dstatus_t need_device(void)
{
	dstatus_t status;

	lock_device();
	status = have_device() ? DEPRESSURE_STATUS_OK : open_device();
	unlock_device();
	return status;
}

dstatus_t dmemory__call_for_result(unsigned long command, void *args, __u64 *holder, int *result)
{
	for (;;) {
		u64 id = holder_id;
		int fd = dmemory__device;
		dstatus_t status;
		int error;

		if (holder)
			*holder = id;
		*result = fd < 0 ? -1 : ioctl(fd, command, args);
		if (*result >= 0)
			return DEPRESSURE_STATUS_OK;
		error = errno;
		status = need_device();
		if (DSTATUS_IS_ERR(status))
			return status;
		if (fd >= 0 && id == holder_id)
			return dmemory__status_of(error);
	}
}

dstatus_t dmemory__hold_call_failed(int fd)
{
	int error = errno;
	dstatus_t status;

	lock_device();
	if (error != EBADF && fd == dmemory__device && have_device())
		status = dmemory__status_of(error);
	else if (!have_device() && open_device() == DEPRESSURE_NOT_INITIALIZED)
		status = DEPRESSURE_NOT_INITIALIZED;
	else /* The holds went with the old descriptor. */
		status = DEPRESSURE_HEAP_UNDEFINED;
	unlock_device();
	return status;
}

dstatus_t dmemory_init(void)
{
	dstatus_t status = DEPRESSURE_STATUS_OK;

	lock_device();
	if (!have_device())
		status = open_device();
	else if (initialized)
		status = DEPRESSURE_ALREADY_INITIALIZED;
	if (DSTATUS_IS_OK(status))
		initialized = true;
	unlock_device();
	return status;
}

dstatus_t dmemory_fd(int *fd)
{
	dstatus_t status;

	if (!fd)
		return DEPRESSURE_NULL_DATA;
	status = need_device();
	*fd = DSTATUS_IS_OK(status) ? dmemory__device : -1;
	return status;
}

static void before_fork(void)
{
	struct dmemory_clone_args args;
	int error = errno;

	pthread_rwlock_wrlock(&fork_gate);
	lock_device();
	args.holder = holder_id;
	copy_for_child = have_device() ? ioctl(dmemory__device, DMEMORY_IOC_CLONE, &args) : -1;
	errno = error;
}

static void after_fork_in_parent(void)
{
	int error = errno;

	if (copy_for_child >= 0)
		close(copy_for_child);
	unlock_device();
	pthread_rwlock_unlock(&fork_gate);
	errno = error;
}

/* The copy takes the old number, which the program may have asked for and kept. */
static void switch_to_copy(void)
{
	u64 id = holder_id_of(copy_for_child);

	if (id && dup3(copy_for_child, dmemory__device, O_CLOEXEC) >= 0) {
		ioctl(dmemory__device, DMEMORY_IOC_ADOPT);
		holder_id = id;
	} else {
		close(dmemory__device);
		dmemory__device = -1;
	}
	if (copy_for_child >= 0)
		close(copy_for_child);
}

static void after_fork_in_child(void)
{
	int error = errno;

	if (dmemory__device >= 0)
		switch_to_copy();
	unlock_device();
	/* Unlocking would not do: the lock knows its writer by thread id. */
	fork_gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	errno = error;
}

/* Early, so that the fork handlers of the program can call the library. */
static __attribute__((constructor(101))) void set_fork_handlers(void)
{
	fork_handlers_set = !pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
