// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making a heap's pages fit for user space, and taking them back.
 *
 * A shared futex is keyed by its page's inode and index, which vmalloc pages
 * lack. So an exported heap gets an inode, and its pages point to it, although
 * they are never in the page cache or on an LRU list.
 *
 * An O_PATH descriptor can keep the inode after the heap is gone. So the inode
 * knows nothing of the heap, and the filesystem holds the module while it is
 * mounted, which is only while something needs it.
 */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>

#include "compat.h"
#include "heap.h"
#include "owner.h"
#include "pages.h"

static struct vfsmount *mount;
static int mount_count;

static int init_fs_context(struct fs_context *context)
{
	return init_pseudo(context, DHMB_PATTERN) ? 0 : -ENOMEM;
}

static struct file_system_type fs_type = {
	.owner = THIS_MODULE,
	.name = "dmemory",
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

int dm_pages_pin_fs(void)
{
	return simple_pin_fs(&fs_type, &mount, &mount_count);
}

void dm_pages_unpin_fs(void)
{
	simple_release_fs(&mount, &mount_count);
}

/* A truncate would unmap every other holder. */
static int refuse_setattr(struct dm_idmap *idmap, struct dentry *dentry, struct iattr *attr)
{
	return -EPERM;
}

static const struct inode_operations inode_ops = {
	.setattr = refuse_setattr,
};

/* The inode has no i_fop, so /proc/self/fd cannot reopen it, for writing or at all. */
static struct inode *make_inode(const struct dm_heap *heap)
{
	struct inode *inode;
	int err = dm_pages_pin_fs();

	if (err)
		return ERR_PTR(err);
	inode = alloc_anon_inode(mount->mnt_sb);
	if (IS_ERR(inode)) {
		dm_pages_unpin_fs();
		return inode;
	}
	inode->i_op = &inode_ops;
	inode->i_mode = S_IFREG | 0600;
	inode->i_flags = S_PRIVATE | S_NOATIME;
	inode->i_uid = heap->owner->uid;
	inode->i_gid = heap->gid;
	inode->i_size = heap->capacity;
	inode_set_bytes(inode, PAGE_ALIGN(heap->capacity));
	return inode;
}

static void set_mapping(const struct dm_heap *heap, struct address_space *mapping)
{
	struct page **pages = dm_slot_data_pages(heap->slot);
	unsigned long count = dm_heap_pages(heap), i = 0;

	while (i < count) {
		for (unsigned long end = min(count, i + DM_CHUNK_PAGES); i < end; i++) {
			/* vmalloc pages are never compound, so each is a folio of its own. */
			struct folio *folio = (struct folio *)pages[i];

			folio->index = mapping ? i : 0;
			WRITE_ONCE(folio->mapping, mapping);
		}
		cond_resched();
	}
}

struct file *dm_pages_open(struct dm_heap *heap, int flags, const struct file_operations *fops)
{
	char name[sizeof("dmemory:18446744073709551615")];
	struct file *file;

	lockdep_assert_held_write(&heap->data_lock);
	if (!heap->inode) {
		struct inode *inode = make_inode(heap);

		if (IS_ERR(inode))
			return ERR_CAST(inode);
		set_mapping(heap, inode->i_mapping);
		WRITE_ONCE(heap->inode, inode);
	}

	snprintf(name, sizeof(name), "dmemory:%llu", heap->id);
	file = alloc_file_pseudo(heap->inode, mount, name, flags, fops);
	if (!IS_ERR(file)) {
		/* Closing the file drops these, but alloc_file_pseudo() takes neither. */
		ihold(heap->inode);
		__module_get(fops->owner);
	}
	return file;
}

/*
 * With no mapping left, only somebody who has a page can get it again. So a
 * page that is found unused stays so.
 */
static bool has_busy_page(struct dm_heap *heap)
{
	struct page **pages = dm_slot_data_pages(heap->slot);
	unsigned long count = dm_heap_pages(heap);

	if (page_ref_count(pages[heap->busy_page]) > 1)
		return true;
	for (unsigned long i = 0; i < count; i++) {
		if (page_ref_count(pages[i]) > 1) {
			heap->busy_page = i;
			return true;
		}
		if ((i + 1) % DM_CHUNK_PAGES == 0)
			cond_resched();
	}
	return false;
}

bool dm_pages_detach(struct dm_heap *heap)
{
	struct inode *inode = heap->inode;

	lockdep_assert_held_write(&heap->data_lock);
	if (has_busy_page(heap))
		return false;
	set_mapping(heap, NULL);
	WRITE_ONCE(heap->inode, NULL);
	iput(inode);
	dm_pages_unpin_fs();
	return true;
}
