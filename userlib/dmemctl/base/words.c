// SPDX-License-Identifier: MIT
/* The words for the module's constants. */
#include "base/words.h"

#include "base/array.h"

#define PICK(words, index) ((index) < ARRAY_SIZE(words) ? (words)[index] : "unknown")

const char *state_name(u32 state)
{
	static const char *const names[] = { "live", "idle", "orphan", "lingering", "dead" };

	return PICK(names, state);
}

const char *reason_name(u32 reason)
{
	static const char *const names[] = { "orphan", "idle", "expired" };

	return PICK(names, reason);
}

const char *idle_policy_name(u32 policy)
{
	static const char *const names[] = { "pressure", "always", "never" };

	return PICK(names, policy);
}

const char *fit_name(u32 fit)
{
	static const char *const names[] = { "first", "best", "worst" };

	return PICK(names, fit);
}
