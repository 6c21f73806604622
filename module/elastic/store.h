/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_ELASTIC_STORE_H
#define DMEMORY_ELASTIC_STORE_H

/* Elastic heaps, as the rest of the module sees them. */

#include <dmemory/records.h>

struct dm_store;

int dm_elastic_init(void);
void dm_elastic_exit(void);

struct dm_store *dm_elastic_store(void);

/* Fills in the limit's part of the statistics, and counts the elastic heaps. */
void dm_elastic_add_stats_locked(struct dmemory_stats *stats);

#endif
