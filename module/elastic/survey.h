/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_ELASTIC_SURVEY_H
#define DMEMORY_ELASTIC_SURVEY_H

/* Asking which pages an inode has, and who else has a claim on them. */

#include "elastic/folios.h"

struct mem_cgroup;

/*
 * Finds the first page that is present from @index on, and sets @index to it. Returns how many
 * follow without a gap, up to the next multiple of DM_CHUNK_PAGES; 0 if there is none.
 */
unsigned int dm_pages_next_run(struct dm_pages *pages, pgoff_t *index);

/* How many pages are present from @first up to @end. May sleep. */
unsigned long dm_pages_count(struct dm_pages *pages, pgoff_t first, pgoff_t end);

/**
 * enum dm_loan - who else has a reference to a page that nobody maps
 * @DM_NOT_LENT: nobody
 * @DM_LENT: a pipe, a device or any other user
 * @DM_LENT_TO_MUNLOCK: perhaps only a batch that dm_munlock_hurry() would empty
 */
enum dm_loan {
	DM_NOT_LENT,
	DM_LENT,
	DM_LENT_TO_MUNLOCK,
};

enum dm_loan dm_pages_loan(struct dm_pages *pages, pgoff_t index);

/* False for a page that is only allocated, which SEEK_DATA passes over. */
bool dm_pages_is_written(struct dm_pages *pages, pgoff_t index);

/* The cgroup that is charged for a page in their middle, with a reference; or NULL. Never sleeps. */
struct mem_cgroup *dm_pages_cgroup(struct dm_pages *pages);

#endif
