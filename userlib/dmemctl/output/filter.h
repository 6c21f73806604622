/* SPDX-License-Identifier: MIT */
/* The expressions of --filter. They are lsblk's, which libsmartcols has only from 2.40. */
#ifndef DMEMCTL_FILTER_H
#define DMEMCTL_FILTER_H

#include <dmemory.h>
#include <stdbool.h>

struct filter;

/**
 * filter_add() - read an expression, or fail
 * @filter: what must hold as well; may be NULL
 * @expression: such as: STATE == "idle" && USED > 1M
 *
 * Return: a filter for both, which lasts until the program ends.
 */
struct filter *filter_add(struct filter *filter, const char *expression);

/**
 * filter_matches() - test a heap
 * @filter: NULL matches all
 * @heap: the heap
 *
 * Return: whether the expression holds for it.
 */
bool filter_matches(const struct filter *filter, const struct dmemory_heap_info *heap);

#endif
