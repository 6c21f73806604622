/* SPDX-License-Identifier: MIT */
/* What changed between two snapshots, and what of that is a leak. */
#ifndef DMEMCTL_CHANGES_H
#define DMEMCTL_CHANGES_H

#include "input/snapshot.h"

/**
 * report_changes() - compare, and print the result
 * @before: the earlier snapshot
 * @after: the later one
 *
 * Return: how many heaps leaked.
 */
u64 report_changes(const struct snapshot *before, const struct snapshot *after);

#endif
