/* SPDX-License-Identifier: MIT */
/* The report of dmemctl status, which top shows too. */
#ifndef DMEMCTL_TOTALS_H
#define DMEMCTL_TOTALS_H

#include <dmemory.h>
#include <jansson.h>

/**
 * totals_json() - describe the block, the parameters and LHGC
 * @stats: from read_stats()
 *
 * Return: a new object.
 */
json_t *totals_json(const struct dmemory_stats *stats);

#endif
