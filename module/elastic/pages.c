// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pages of the page cache that nothing backs. Each folio is dirty from its first
 * moment, since the kernel feels free to discard a clean one.
 */
#include <linux/highmem.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/xxhash.h>

#include "core/compat.h"
#include "core/io.h"
#include "elastic/pages.h"

/* A folio that one entry of a page table's middle level maps, if the page cache can hold it. */
#define HUGE_ORDER (PMD_SHIFT - PAGE_SHIFT <= 11 ? PMD_SHIFT - PAGE_SHIFT : 0)
#define MEDIUM_ORDER 4

#define GFP_PAGE (GFP_HIGHUSER_MOVABLE | __GFP_ZERO)
/* A large folio is worth neither reclaim nor compaction while the caller waits. */
#define GFP_LARGE ((GFP_PAGE | __GFP_NOMEMALLOC | __GFP_NOWARN) & ~__GFP_RECLAIM)
/* Neither the page allocator nor a cgroup calls the OOM killer for this. */
#define GFP_NO_KILL (GFP_PAGE | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Only other parts of the kernel add folios that come here, khugepaged and uprobes for two. */
static int read_hole(struct file *file, struct folio *folio)
{
	folio_zero_range(folio, 0, folio_size(folio));
	folio_mark_uptodate(folio);
	folio_mark_dirty(folio);
	folio_unlock(folio);
	return 0;
}

static pgoff_t end_of(const struct address_space *mapping)
{
	return DIV_ROUND_UP_ULL(i_size_read(mapping->host), PAGE_SIZE);
}

/*
 * When the kernel splits a dirty folio that reaches past i_size, it takes the rest out
 * of the writeback statistics, which these pages were never in, and crashes. It splits
 * no folio whose private mark ->release_folio() refuses to drop. So each large folio
 * is marked, under its lock, before it comes to reach past i_size.
 */
static void keep_whole_if_past(struct folio *folio, pgoff_t end)
{
	if (folio_test_large(folio) && folio_next_index(folio) > end && !folio_test_private(folio))
		folio_attach_private(folio, folio->mapping);
}

static bool drop_mark_if_within_size(struct folio *folio, gfp_t gfp)
{
	if (folio_test_large(folio) && folio_next_index(folio) > end_of(folio->mapping))
		return false;
	folio_detach_private(folio);
	return true;
}

static void drop_mark_if_removed(struct folio *folio, size_t offset, size_t length)
{
	if (length == folio_size(folio))
		folio_detach_private(folio);
}

static const struct address_space_operations address_space_ops = {
	.read_folio = read_hole,
	.dirty_folio = noop_dirty_folio,
	.release_folio = drop_mark_if_within_size,
	.invalidate_folio = drop_mark_if_removed,
	.migrate_folio = filemap_migrate_folio,
};

void dm_pages_init(struct dm_pages *pages, struct inode *inode)
{
	pages->mapping = inode->i_mapping;
	pages->mapping->a_ops = &address_space_ops;
	mapping_set_unevictable(pages->mapping);
	mapping_set_large_folios(pages->mapping);
}

/* How a missing page is to come. */
struct wish {
	pgoff_t index;
	pgoff_t end; /* a large folio must lie below this; 0 for small ones only */
	gfp_t gfp;
	bool past_size; /* the page may lie past i_size, since the caller keeps truncation out */
};

/* The new folio with a reference, or an ERR_PTR. */
static struct folio *insert(struct dm_pages *pages, const struct wish *wish, unsigned int order,
			    gfp_t gfp)
{
	struct address_space *mapping = pages->mapping;
	pgoff_t first = round_down(wish->index, 1UL << order);
	struct folio *folio = folio_alloc(gfp, order);
	int err = -ERANGE;

	if (!folio)
		return ERR_PTR(-ENOMEM);
	flush_dcache_folio(folio);
	__folio_mark_uptodate(folio);
	folio_set_dirty(folio);

	/* The size may have shrunk since the wish was made. */
	filemap_invalidate_lock_shared(mapping);
	if (wish->past_size || first + (1UL << order) <= end_of(mapping))
		err = filemap_add_folio(mapping, folio, first, gfp);
	if (!err) {
		if (order)
			keep_whole_if_past(folio, end_of(mapping));
		folio_unlock(folio);
	}
	filemap_invalidate_unlock_shared(mapping);
	if (!err)
		return folio;
	folio_put(folio);
	return ERR_PTR(err);
}

static bool has_place_for(const struct dm_pages *pages, const struct wish *wish, unsigned int order)
{
	unsigned long first = round_down(wish->index, 1UL << order);
	unsigned long last = first + (1UL << order) - 1;

	return order && last < wish->end && !READ_ONCE(pages->small) &&
	       mapping_large_folio_support(pages->mapping) &&
	       !xa_find(&pages->mapping->i_pages, &first, last, XA_PRESENT);
}

static struct folio *add_metered(struct dm_pages *pages, const struct dm_pages_meter *meter,
				 const struct wish *wish)
{
	int err = meter->charge(pages, 1);
	struct folio *folio;

	if (err)
		return ERR_PTR(err);
	folio = insert(pages, wish, 0, wish->gfp);
	meter->settle(pages, 1);
	return folio;
}

/* The largest folio that fits and is to be had, with a reference; or an ERR_PTR. */
static struct folio *add(struct dm_pages *pages, const struct wish *wish)
{
	static const unsigned int large_orders[] = { HUGE_ORDER, MEDIUM_ORDER };
	const struct dm_pages_meter *meter = READ_ONCE(pages->meter);

	/* A file that does not reserve is sparse, and large folios would waste the room. */
	if (meter)
		return add_metered(pages, meter, wish);
	for (size_t i = 0; i < ARRAY_SIZE(large_orders); i++) {
		struct folio *folio;

		if (!has_place_for(pages, wish, large_orders[i]))
			continue;
		folio = insert(pages, wish, large_orders[i], GFP_LARGE);
		if (!IS_ERR(folio))
			return folio;
	}
	return insert(pages, wish, 0, wish->gfp);
}

/* The folio at @index with a reference, or NULL for a hole. */
static struct folio *find(struct dm_pages *pages, pgoff_t index)
{
	struct folio *folio = filemap_get_folio(pages->mapping, index);

	if (IS_ERR_OR_NULL(folio))
		return NULL;
	if (likely(folio_test_uptodate(folio)))
		return folio;
	/* Somebody is adding it through read_hole(), or gave up on that. */
	folio_lock(folio);
	if (folio_test_uptodate(folio) || !folio->mapping)
		folio_unlock(folio);
	else
		read_hole(NULL, folio);
	if (folio_test_uptodate(folio))
		return folio;
	folio_put(folio);
	return NULL;
}

/* The folio with a reference, or an ERR_PTR. */
static struct folio *find_or_add(struct dm_pages *pages, const struct wish *wish)
{
	for (;;) {
		struct folio *folio = find(pages, wish->index) ?: add(pages, wish);

		if (folio != ERR_PTR(-EEXIST))
			return folio;
		if (fatal_signal_pending(current))
			return ERR_PTR(-EINTR);
	}
}

/* What comes after one step of a copy, which took @done of @size bytes. */
static int after_step(const struct iov_iter *iter, size_t done, size_t size)
{
	if (done < size)
		return -EFAULT;
	return iov_iter_count(iter) ? dm_io_pause() : 0;
}

static size_t step_size(const struct folio *folio, loff_t offset, const struct iov_iter *iter)
{
	size_t size = folio ? PAGE_SIZE << folio_order((struct folio *)folio) : PAGE_SIZE;

	return min_t(size_t, size - (offset & (size - 1)), iov_iter_count(iter));
}

/* A shrink removes the pages before it lowers the size, and that must not read as zeros. */
static bool is_cut_off(struct dm_pages *pages, loff_t offset)
{
	filemap_invalidate_lock_shared(pages->mapping);
	filemap_invalidate_unlock_shared(pages->mapping);
	return offset >= i_size_read(pages->mapping->host);
}

int dm_pages_read(struct dm_pages *pages, loff_t offset, struct iov_iter *to)
{
	int err = 0;

	while (!err && iov_iter_count(to)) {
		struct folio *folio = find(pages, offset >> PAGE_SHIFT);
		size_t size = step_size(folio, offset, to), done;

		if (folio) {
			if (mapping_writably_mapped(pages->mapping))
				flush_dcache_folio(folio);
			done = copy_page_to_iter(&folio->page, offset_in_folio(folio, offset), size,
						 to);
			folio_put(folio);
		} else if (is_cut_off(pages, offset)) {
			return 0;
		} else {
			done = iov_iter_zero(size, to);
		}
		offset += done;
		err = after_step(to, done, size);
	}
	return err;
}

/*
 * The copy holds no lock on the folio, so its buffer may be a mapping of the same
 * page. If a hole is punched meanwhile, it is as if the write had come first.
 */
int dm_pages_write(struct dm_pages *pages, loff_t offset, struct iov_iter *from)
{
	pgoff_t end = DIV_ROUND_UP_ULL(offset + iov_iter_count(from), PAGE_SIZE);
	struct wish wish = { .end = max(end, end_of(pages->mapping)),
			     .gfp = GFP_PAGE,
			     .past_size = true };
	int err = 0;

	while (!err && iov_iter_count(from)) {
		struct folio *folio;
		size_t size, done;

		wish.index = offset >> PAGE_SHIFT;
		folio = find_or_add(pages, &wish);
		if (IS_ERR(folio))
			return PTR_ERR(folio);
		size = step_size(folio, offset, from);
		done = copy_page_from_iter(&folio->page, offset_in_folio(folio, offset), size,
					   from);
		flush_dcache_folio(folio);
		folio_put(folio);
		offset += done;
		err = after_step(from, done, size);
	}
	return err;
}

int dm_pages_commit(struct dm_pages *pages, loff_t start, loff_t end)
{
	pgoff_t last = (end - 1) >> PAGE_SHIFT;
	struct wish wish = {
		.index = start >> PAGE_SHIFT,
		.end = max(last + 1, end_of(pages->mapping)),
		.gfp = GFP_NO_KILL,
		.past_size = true,
	};

	/* To take the machine's last pages and then fail would have others killed meanwhile. */
	if (last - wish.index >= (unsigned long)si_mem_available() + pages->mapping->nrpages)
		return -ENOMEM;
	while (wish.index <= last) {
		struct folio *folio = find_or_add(pages, &wish);

		if (IS_ERR(folio))
			return PTR_ERR(folio);
		wish.index = folio_next_index(folio);
		folio_put(folio);
		if (dm_io_pause())
			return -EINTR;
	}
	return 0;
}

void dm_pages_punch(struct dm_pages *pages, loff_t start, loff_t length)
{
	truncate_pagecache_range(pages->mapping->host, start, start + length - 1);
}

/* The locked folio that has bytes on both sides of @offset, with a reference; or NULL. */
static struct folio *lock_folio_across(struct dm_pages *pages, loff_t offset)
{
	struct folio *folio = __filemap_get_folio(pages->mapping, offset >> PAGE_SHIFT, FGP_LOCK,
						  0);

	if (IS_ERR_OR_NULL(folio))
		return NULL;
	if (folio_pos(folio) < offset)
		return folio;
	folio_unlock(folio);
	folio_put(folio);
	return NULL;
}

void dm_pages_clear_tail(struct dm_pages *pages)
{
	loff_t size = i_size_read(pages->mapping->host);
	struct folio *folio = size ? lock_folio_across(pages, size) : NULL;

	if (folio) {
		folio_zero_segment(folio, offset_in_folio(folio, size), folio_size(folio));
		folio_unlock(folio);
		folio_put(folio);
	}
}

static void shrink(struct dm_pages *pages, loff_t size)
{
	struct folio *folio;

	/* The pages go before the size does, so that only a pinned folio comes to reach past it. */
	truncate_pagecache_range(pages->mapping->host, size, -1);
	folio = lock_folio_across(pages, size);
	if (folio)
		keep_whole_if_past(folio, DIV_ROUND_UP_ULL(size, PAGE_SIZE));
	i_size_write(pages->mapping->host, size);
	if (folio) {
		folio_unlock(folio);
		folio_put(folio);
	}
	truncate_pagecache(pages->mapping->host, size);
}

void dm_pages_set_size(struct dm_pages *pages, loff_t size)
{
	if (size <= i_size_read(pages->mapping->host)) {
		shrink(pages, size);
		return;
	}
	dm_pages_clear_tail(pages);
	i_size_write(pages->mapping->host, size);
}

static loff_t seek_hole(struct address_space *mapping, pgoff_t index, pgoff_t end)
{
	while (index < end) {
		pgoff_t step = min_t(pgoff_t, end - index, DM_CHUNK_PAGES), stop = index + step;

		while (index < stop && xa_load(&mapping->i_pages, index))
			index++;
		if (index < stop)
			break;
		cond_resched();
	}
	return (loff_t)index << PAGE_SHIFT;
}

loff_t dm_pages_seek(struct file *file, loff_t offset, int whence)
{
	struct address_space *mapping = file->f_mapping;
	loff_t size = i_size_read(mapping->host), found;
	unsigned long index = offset >> PAGE_SHIFT, last = (size - 1) >> PAGE_SHIFT;

	if (offset < 0 || offset >= size)
		return -ENXIO;
	if (whence == SEEK_HOLE)
		found = min(seek_hole(mapping, index, last + 1), size);
	else if (xa_find(&mapping->i_pages, &index, last, XA_PRESENT))
		found = (loff_t)index << PAGE_SHIFT;
	else
		return -ENXIO;
	return vfs_setpos(file, max(offset, found), MAX_LFS_FILESIZE);
}

u64 dm_pages_hash(struct dm_pages *pages, size_t size)
{
	struct xxh64_state state;

	xxh64_reset(&state, 0);
	for (pgoff_t index = 0; size; index++) {
		struct folio *folio = find(pages, index);
		void *bytes = kmap_local_page(folio ? folio_file_page(folio, index) : ZERO_PAGE(0));
		size_t step = min_t(size_t, size, PAGE_SIZE);

		xxh64_update(&state, bytes, step);
		kunmap_local(bytes);
		if (folio)
			folio_put(folio);
		size -= step;
	}
	return xxh64_digest(&state);
}

static vm_fault_t fault(struct vm_fault *fault)
{
	struct dm_pages *pages = fault->vma->vm_private_data;
	struct wish wish = { .index = fault->pgoff, .gfp = GFP_PAGE };
	struct folio *folio;

	if (fault->pgoff >= end_of(pages->mapping))
		return VM_FAULT_SIGBUS;
	if (!(fault->vma->vm_flags & VM_NOHUGEPAGE))
		wish.end = end_of(pages->mapping);
	folio = find_or_add(pages, &wish);
	if (IS_ERR(folio))
		return PTR_ERR(folio) == -EINTR ? VM_FAULT_NOPAGE : vmf_error(PTR_ERR(folio));

	/* If the folio was removed or split before it was locked, the access faults again. */
	folio_lock(folio);
	if (unlikely(folio->mapping != pages->mapping || !folio_contains(folio, fault->pgoff) ||
		     fault->pgoff >= end_of(pages->mapping))) {
		folio_unlock(folio);
		folio_put(folio);
		return VM_FAULT_NOPAGE;
	}
	fault->page = folio_file_page(folio, fault->pgoff);
	return VM_FAULT_LOCKED;
}

/* Without a page_mkwrite, a write to a mapped page takes no second fault. */
static const struct vm_operations_struct vm_ops = {
	.fault = fault,
	.map_pages = filemap_map_pages,
};

void dm_pages_mmap(struct dm_pages *pages, struct vm_area_struct *vma)
{
	vma->vm_ops = &vm_ops;
	vma->vm_private_data = pages;
}
