/* SPDX-License-Identifier: MIT */
/* The words for the module's constants, as they are printed and read back. */
#ifndef DMEMCTL_WORDS_H
#define DMEMCTL_WORDS_H

#include <dmemory.h>

#define STATE_COUNT (DMEMORY_STATE_DEAD + 1)
#define REASON_COUNT (DMEMORY_REASON_EXPIRED + 1)

/**
 * state_name() - name a state
 * @state: DMEMORY_STATE_*
 *
 * Return: a word; "unknown" for a state of a later module.
 */
const char *state_name(u32 state);

/**
 * reason_name() - name the reason for a collection
 * @reason: DMEMORY_REASON_*
 *
 * Return: a word; "unknown" for a reason of a later module.
 */
const char *reason_name(u32 reason);

/**
 * idle_policy_name() - name a value of the parameter idle_policy
 * @policy: DMEMORY_IDLE_*
 *
 * Return: a word, or "unknown".
 */
const char *idle_policy_name(u32 policy);

/**
 * fit_name() - name a value of the parameter fit
 * @fit: DMEMORY_FIT_*
 *
 * Return: a word, or "unknown".
 */
const char *fit_name(u32 fit);

#endif
