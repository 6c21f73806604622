// SPDX-License-Identifier: MIT
/* The arena's lock. It names its holder, and a waiter that finds the holder dead takes over. */
#include "lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "link_note.h"
#include "member.h"
#include "pages.h"
#include "token.h"

#define INDEX_MASK 0xFFFFULL
#define SPINS 200
#define NAP_NS 5000000 /* a death wakes nobody, so sleepers look again this often */
#define DOUBTFUL_NAPS 200

/* The token's part keeps the next member in that place from seeming to hold the lock. */
static u64 holder_name(u32 index, u64 token)
{
	return token << 16 | (index + 1);
}

bool darena__holder_is_alive(darena_t *arena, u64 holder)
{
	u32 index = (u32)(holder & INDEX_MASK) - 1;
	u64 token;

	if (index >= arena->member_count)
		return false;
	token = load(&arena->members[index]);
	return holder == holder_name(index, token) && darena__member_is_alive(arena, token);
}

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#endif
}

static void nap(struct header *header, u64 holder)
{
	/* Not struct timespec, whose layout under _TIME_BITS=64 this system call does not know. */
	const long timeout[2] = { 0, NAP_NS };

	exchange(&header->sleepers, 1);
	if (load(&header->lock) == holder)
		syscall(SYS_futex, &header->sleepers, FUTEX_WAIT, 1, timeout);
}

/* A pid can seem alive for ever. Where tokens need not be pids, it is more likely damage. */
static bool is_doubtful(const darena_t *arena, u64 holder)
{
	return darena__token_is_pid(load(&arena->members[(holder & INDEX_MASK) - 1])) &&
	       !darena__token_is_pid(arena->self.token);
}

static dstatus_t acquire(darena_t *arena, bool *abandoned)
{
	u64 name = holder_name(arena->self.index, arena->self.token);
	struct header *header = arena->header;

	for (u32 spins = 1, doubts = 0; doubts < DOUBTFUL_NAPS; spins++) {
		u64 holder = load(&header->lock);
		bool patient = spins % SPINS;

		/* We have the mutex, so our own name there is that of a thread that died. */
		if (!holder || holder == name ||
		    (!patient && !darena__holder_is_alive(arena, holder))) {
			*abandoned = holder;
			if (cas(&header->lock, &holder, name))
				return DEPRESSURE_STATUS_OK;
		} else if (patient) {
			relax();
		} else {
			nap(header, holder);
			doubts = load(&header->lock) == holder && is_doubtful(arena, holder) ?
					 doubts + 1 :
					 0;
		}
	}
	return DEPRESSURE_TIMEOUT;
}

dstatus_t darena__lock(darena_t *arena)
{
	const struct membership *self = &arena->self;
	dstatus_t status = DEPRESSURE_STATUS_OK;
	struct header *header = arena->header;
	bool abandoned = false;

	if (arena->flags & DARENA_READ_ONLY)
		return DEPRESSURE_PERMISSION_DENIED;
	if (pthread_mutex_lock(&arena->mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&arena->mutex);
	if (unlikely(self->index == NONE || load(&arena->members[self->index]) != self->token))
		status = darena__renew_membership(arena);
	if (DSTATUS_IS_OK(status))
		status = acquire(arena, &abandoned);
	if (DSTATUS_IS_ERR(status)) {
		pthread_mutex_unlock(&arena->mutex);
		return status;
	}

	store(&header->lockings, load(&header->lockings) + 1);
	if (unlikely(abandoned)) {
		/* Each step can be repeated, since this process may be killed too. */
		store(&header->hints_stale, 1);
		darena__recover_pages(arena);
		darena__recover_link(arena);
		increment(&header->recoveries);
	}
	return DEPRESSURE_STATUS_OK;
}

void darena__unlock(darena_t *arena)
{
	struct header *header = arena->header;

	exchange(&header->lock, 0);
	if (load(&header->sleepers) && exchange(&header->sleepers, 0))
		syscall(SYS_futex, &header->sleepers, FUTEX_WAKE, INT32_MAX);
	pthread_mutex_unlock(&arena->mutex);
}

void darena__catch_up(darena_t *arena)
{
	u64 holder = load(&arena->header->lock);

	if (holder && !darena__holder_is_alive(arena, holder) && DSTATUS_IS_OK(darena__lock(arena)))
		darena__unlock(arena);
}
