/* SPDX-License-Identifier: MIT */
#ifndef DARENA_TOKEN_H
#define DARENA_TOKEN_H

#include "arena.h"

/* Sets a new token, and the descriptor that keeps it alive. False if out of descriptors. */
bool darena__make_token(struct membership *member);

/* Closes the descriptor, unless the program has closed it and reused its number. */
void darena__drop_token(struct membership *member);

/* False if the program has closed the descriptor. */
bool darena__token_is_kept(const struct membership *member);

/* A token without a descriptor names the process that made it, and cannot be handed down. */
static inline bool token_is_inheritable(const struct membership *member)
{
	return member->fd >= 0;
}

bool darena__token_is_valid(u64 token);
bool darena__token_is_pid(u64 token);

/* Errs only towards "alive". */
bool darena__token_is_alive(const struct membership *asker, u64 token);

#endif
