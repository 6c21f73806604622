/* SPDX-License-Identifier: MIT */
/* The module's statistics in JSON, for status and top. */
#ifndef DMEMCTL_STATS_JSON_H
#define DMEMCTL_STATS_JSON_H

#include <dmemory.h>
#include <jansson.h>

/**
 * stats_json() - describe the two stores, the parameters and LHGC
 * @stats: from read_stats()
 *
 * Return: a new object.
 */
json_t *stats_json(const struct dmemory_stats *stats);

#endif
