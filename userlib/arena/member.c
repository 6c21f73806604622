// SPDX-License-Identifier: MIT
/* Who has an arena open. Each writable open is a member, with its token in the arena's table. */
#include "member.h"

#include <errno.h>

#include "token.h"

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static int saved_cancel_state;
static darena_t *open_arenas;
static u64 last_serial;
static bool watching_forks;

static const struct membership nobody = { .index = NONE, .fd = -1 };

/* Tokens need close() and poll(), which are cancellation points. No call of the arena is. */
static void lock_registry(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&registry_lock);
	saved_cancel_state = cancel_state;
}

static void unlock_registry(void)
{
	int cancel_state = saved_cancel_state;

	pthread_mutex_unlock(&registry_lock);
	pthread_setcancelstate(cancel_state, NULL);
}

/* Returns the token at @index if it is alive, else 0. A damaged one is left for the check. */
static u64 living_token(darena_t *arena, const struct membership *asker, u32 index)
{
	u64 token = load(&arena->members[index]);

	if (!token || !darena__token_is_valid(token))
		return 0;
	if (darena__token_is_alive(asker, token))
		return token;
	if (!(arena->flags & DARENA_READ_ONLY)) {
		store(&arena->header->hints_stale, 1);
		cas(&arena->members[index], &token, 0);
	}
	return 0;
}

/* Takes the first place that is empty, or among the first @probes and a dead member's. */
static bool take_place(darena_t *arena, struct membership *member, u32 probes)
{
	for (u32 index = 0; index < arena->member_count; index++) {
		u64 empty = 0;

		if (index < probes && living_token(arena, member, index))
			continue;
		if (cas(&arena->members[index], &empty, member->token)) {
			store(&member->index, index);
			return true;
		}
	}
	return false;
}

static dstatus_t join(darena_t *arena, struct membership *member)
{
	store(&member->index, NONE);
	if (!darena__make_token(member))
		return DEPRESSURE_OUT_OF_MEMORY;
	/* The place chooses the lane, so a restarted process should get its old one. */
	if (take_place(arena, member, MAX_LANES) || take_place(arena, member, arena->member_count))
		return DEPRESSURE_STATUS_OK;
	darena__drop_token(member);
	for (u32 index = 0; index < arena->member_count; index++) {
		u64 token = load(&arena->members[index]);

		if (token && !darena__token_is_valid(token))
			return DEPRESSURE_CORRUPTED_DATA;
	}
	return DEPRESSURE_OUT_OF_MEMORY;
}

static void leave(darena_t *arena, struct membership *member)
{
	u64 token = member->token;

	if (member->index != NONE)
		cas(&arena->members[member->index], &token, 0);
	store(&member->index, NONE);
	darena__drop_token(member);
}

/* No cache has the new serial, so each thread starts afresh. */
static void take_serial(darena_t *arena)
{
	bool plain = !(arena->flags & (DARENA_READ_ONLY | DARENA_SCRIBBLE | DARENA_LOG));

	arena->serial = ++last_serial;
	arena->fast_serial = plain ? arena->serial : UINT64_MAX;
	arena->threads = 0;
}

static void init_mutex(darena_t *arena)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&arena->mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

/* The child is a member before it exists, so no collection can slip in while it starts. */
static void before_fork(void)
{
	lock_registry();
	for (darena_t *arena = open_arenas; arena; arena = arena->next) {
		arena->child = nobody;
		if (!(arena->flags & DARENA_READ_ONLY) &&
		    DSTATUS_IS_OK(join(arena, &arena->child)) &&
		    !token_is_inheritable(&arena->child))
			leave(arena, &arena->child);
	}
}

static void after_fork_in_parent(void)
{
	for (darena_t *arena = open_arenas; arena; arena = arena->next)
		darena__drop_token(&arena->child);
	unlock_registry();
}

static void after_fork_in_child(void)
{
	for (darena_t *arena = open_arenas; arena; arena = arena->next) {
		darena__drop_token(&arena->self);
		arena->self = arena->child;
		if (!(arena->flags & DARENA_READ_ONLY) && arena->self.index == NONE)
			join(arena, &arena->self);
		init_mutex(arena);
		take_serial(arena);
	}
	unlock_registry();
}

static void watch_forks(void)
{
	watching_forks = !pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

dstatus_t darena__register(darena_t *arena)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	dstatus_t status = DEPRESSURE_STATUS_OK;

	pthread_once(&once, watch_forks);
	if (!watching_forks)
		return DEPRESSURE_OUT_OF_MEMORY;

	lock_registry();
	arena->self = nobody;
	if (!(arena->flags & DARENA_READ_ONLY))
		status = join(arena, &arena->self);
	if (DSTATUS_IS_OK(status)) {
		init_mutex(arena);
		take_serial(arena);
		arena->next = open_arenas;
		open_arenas = arena;
	}
	unlock_registry();
	return status;
}

void darena__unregister(darena_t *arena)
{
	darena_t **link = &open_arenas;

	lock_registry();
	while (*link != arena)
		link = &(*link)->next;
	*link = arena->next;
	leave(arena, &arena->self);
	unlock_registry();
	pthread_mutex_destroy(&arena->mutex);
}

/* The caller has arena->mutex, so the old token is not in header.lock for a living thread. */
dstatus_t darena__renew_membership(darena_t *arena)
{
	struct membership *self = &arena->self;
	dstatus_t status = DEPRESSURE_STATUS_OK;

	lock_registry();
	if (self->index == NONE || load(&arena->members[self->index]) != self->token ||
	    !darena__token_is_kept(self)) {
		leave(arena, self);
		status = join(arena, self);
	}
	unlock_registry();
	return status;
}

void darena__confirm_membership(darena_t *arena)
{
	int error = pthread_mutex_trylock(&arena->mutex);

	if (error == EOWNERDEAD)
		pthread_mutex_consistent(&arena->mutex);
	else if (error)
		return;
	darena__renew_membership(arena);
	pthread_mutex_unlock(&arena->mutex);
}

bool darena__member_is_alive(darena_t *arena, u64 token)
{
	bool alive;

	lock_registry();
	alive = darena__token_is_valid(token) && darena__token_is_alive(&arena->self, token);
	unlock_registry();
	return alive;
}

static bool is_ours(u64 token)
{
	for (const darena_t *arena = open_arenas; arena; arena = arena->next)
		if (arena->self.token == token)
			return true;
	return false;
}

struct census darena__take_census(darena_t *arena)
{
	struct census census = { 0 };

	lock_registry();
	for (u32 index = 0; index < arena->member_count; index++) {
		u64 token = load(&arena->members[index]);

		if (!token)
			continue;
		if (is_ours(token)) {
			census.alive++;
		} else if (living_token(arena, &arena->self, index)) {
			census.alive++;
			census.foreign++;
		}
	}
	unlock_registry();
	return census;
}

int darena_fd(darena_t *arena)
{
	int fd;

	if (!arena)
		return -1;
	lock_registry();
	fd = darena__token_is_kept(&arena->self) ? arena->self.fd : -1;
	unlock_registry();
	return fd;
}
