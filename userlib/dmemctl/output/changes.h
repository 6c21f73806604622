/* SPDX-License-Identifier: MIT */
/* What changed between two snapshots, and what of that is a leak. */
#ifndef DMEMCTL_CHANGES_H
#define DMEMCTL_CHANGES_H

#include "input/snapshot.h"

/**
 * struct findings - the result of a search for leaks
 * @leaks: how many heaps leaked
 * @suspects: how many others only inheritance keeps, which may be as it should
 */
struct findings {
	u64 leaks;
	u64 suspects;
};

/**
 * report_changes() - compare, and print the result
 * @before: the earlier snapshot
 * @after: the later one
 *
 * Return: what it found.
 */
struct findings report_changes(const struct snapshot *before, const struct snapshot *after);

#endif
