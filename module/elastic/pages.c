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

static const struct address_space_operations address_space_ops = {
	.read_folio = read_hole,
	.dirty_folio = noop_dirty_folio,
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

static pgoff_t end_of(const struct dm_pages *pages)
{
	return DIV_ROUND_UP_ULL(i_size_read(pages->mapping->host), PAGE_SIZE);
}

static int insert(struct dm_pages *pages, const struct wish *wish, unsigned int order, gfp_t gfp)
{
	struct address_space *mapping = pages->mapping;
	pgoff_t first = round_down(wish->index, 1UL << order);
	struct folio *folio = folio_alloc(gfp, order);
	int err = -ERANGE;

	if (!folio)
		return -ENOMEM;
	flush_dcache_folio(folio);
	__folio_mark_uptodate(folio);
	folio_set_dirty(folio);

	/* The size may have shrunk since the wish was made. */
	filemap_invalidate_lock_shared(mapping);
	if (wish->past_size || first + (1UL << order) <= end_of(pages))
		err = filemap_add_folio(mapping, folio, first, gfp);
	if (!err)
		folio_unlock(folio);
	filemap_invalidate_unlock_shared(mapping);
	folio_put(folio);
	return err;
}

static bool has_place_for(const struct dm_pages *pages, const struct wish *wish, unsigned int order)
{
	unsigned long first = round_down(wish->index, 1UL << order);
	unsigned long last = first + (1UL << order) - 1;

	return order && last < wish->end &&
	       !xa_find(&pages->mapping->i_pages, &first, last, XA_PRESENT);
}

static int add_metered(struct dm_pages *pages, const struct dm_pages_meter *meter,
		       const struct wish *wish)
{
	int err = meter->charge(pages, 1);

	if (err)
		return err;
	err = insert(pages, wish, 0, wish->gfp);
	meter->settle(pages, 1);
	return err;
}

/* Returns 0 or -EEXIST if the page is there now, unless somebody has removed it again. */
static int add(struct dm_pages *pages, const struct wish *wish)
{
	const struct dm_pages_meter *meter = READ_ONCE(pages->meter);

	/* Whoever does not reserve has a sparse file, on which large folios would waste the room. */
	if (meter)
		return add_metered(pages, meter, wish);
	if (!READ_ONCE(pages->small) && mapping_large_folio_support(pages->mapping)) {
		if (has_place_for(pages, wish, HUGE_ORDER) &&
		    !insert(pages, wish, HUGE_ORDER, GFP_LARGE))
			return 0;
		if (has_place_for(pages, wish, MEDIUM_ORDER) &&
		    !insert(pages, wish, MEDIUM_ORDER, GFP_LARGE))
			return 0;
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
		struct folio *folio = find(pages, wish->index);
		int err;

		if (folio)
			return folio;
		err = add(pages, wish);
		if (err && err != -EEXIST)
			return ERR_PTR(err);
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
	struct wish wish = { .end = max(end, end_of(pages)), .gfp = GFP_PAGE, .past_size = true };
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
		.end = max(last + 1, end_of(pages)),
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

void dm_pages_clear_tail(struct dm_pages *pages)
{
	loff_t size = i_size_read(pages->mapping->host);
	struct folio *folio = offset_in_page(size) ? find(pages, size >> PAGE_SHIFT) : NULL;

	if (folio) {
		folio_zero_range(folio, offset_in_folio(folio, size),
				 PAGE_SIZE - offset_in_page(size));
		folio_put(folio);
	}
}

void dm_pages_set_size(struct dm_pages *pages, loff_t size)
{
	struct inode *inode = pages->mapping->host;
	bool grows = size > i_size_read(inode);

	if (grows)
		dm_pages_clear_tail(pages);
	i_size_write(inode, size);
	if (!grows)
		truncate_pagecache(inode, size);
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

	if (fault->pgoff >= end_of(pages))
		return VM_FAULT_SIGBUS;
	if (!(fault->vma->vm_flags & VM_NOHUGEPAGE))
		wish.end = end_of(pages);
	folio = find_or_add(pages, &wish);
	if (IS_ERR(folio))
		return PTR_ERR(folio) == -EINTR ? VM_FAULT_NOPAGE : vmf_error(PTR_ERR(folio));

	/* If the folio was removed or split before it was locked, the access faults again. */
	folio_lock(folio);
	if (unlikely(folio->mapping != pages->mapping || !folio_contains(folio, fault->pgoff) ||
		     fault->pgoff >= end_of(pages))) {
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
