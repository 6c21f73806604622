// SPDX-License-Identifier: GPL-2.0-only
/* Asking which pages an inode has, and who else has a claim on them. */
#include <linux/memcontrol.h>

#include "core/lock.h"
#include "elastic/survey.h"

unsigned int dm_pages_next_run(struct dm_pages *pages, pgoff_t *index)
{
	struct xarray *present = &pages->mapping->i_pages;
	unsigned int count = 1;

	if (!xa_find(present, index, ULONG_MAX, XA_PRESENT))
		return 0;
	while ((*index + count) % DM_CHUNK_PAGES && xa_load(present, *index + count))
		count++;
	return count;
}

unsigned long dm_pages_count(struct dm_pages *pages, pgoff_t first, pgoff_t end)
{
	unsigned long total = 0;
	unsigned int count;

	while (first < end && (count = dm_pages_next_run(pages, &first)) && first < end) {
		total += min_t(pgoff_t, count, end - first);
		first += count;
		cond_resched();
	}
	return total;
}

/*
 * The page cache has a reference for each page of a folio, and a private mark has one. A
 * folio that is not on the LRU lists is in a batch that is bound for them, which has another.
 */
enum dm_loan dm_pages_loan(struct dm_pages *pages, pgoff_t index)
{
	struct folio *folio = filemap_get_folio(pages->mapping, index);
	enum dm_loan loan = DM_NOT_LENT;
	long extra;

	if (IS_ERR_OR_NULL(folio))
		return DM_NOT_LENT;
	extra = folio_ref_count(folio) - 1 - folio_nr_pages(folio) - folio_test_private(folio);
	/* The batch sets the flag before it lets go, so it had its reference if the flag is clear now. */
	smp_rmb();
	if (extra > !folio_test_lru(folio))
		loan = folio_test_mlocked(folio) ? DM_LENT_TO_MUNLOCK : DM_LENT;
	folio_put(folio);
	return loan;
}

bool dm_pages_is_written(struct dm_pages *pages, pgoff_t index)
{
	struct folio *folio = dm_folio_find(pages, index);
	bool written;

	if (IS_ERR_OR_NULL(folio))
		return false;
	written = folio_test_uptodate(folio);
	folio_put(folio);
	return written;
}

/* The first page is often a header, which another process wrote than the one that filled the rest. */
struct mem_cgroup *dm_pages_cgroup(struct dm_pages *pages)
{
	struct mem_cgroup *group = NULL;
#ifdef CONFIG_MEMCG
	pgoff_t index = READ_ONCE(pages->mapping->nrpages) / 2;
	struct folio *folio;

	if (!xa_find(&pages->mapping->i_pages, &index, ULONG_MAX, XA_PRESENT))
		return NULL;
	folio = filemap_get_folio(pages->mapping, index);
	if (IS_ERR_OR_NULL(folio))
		return NULL;
	rcu_read_lock();
	group = folio_memcg(folio);
	if (group && !css_tryget(&group->css))
		group = NULL;
	rcu_read_unlock();
	folio_put(folio);
#endif
	return group;
}
