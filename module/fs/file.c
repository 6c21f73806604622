// SPDX-License-Identifier: GPL-2.0-only
/* What programs do with a regular file. Its size changes only under its i_rwsem. */
#include <linux/fs.h>
#include <linux/falloc.h>
#include <linux/pagemap.h>

#include "core/compat.h"
#include "core/state.h"
#include "fs/file.h"
#include "fs/rule.h"
#include "fs/space.h"

static u64 pages_for(loff_t size)
{
	return DIV_ROUND_UP_ULL(size, PAGE_SIZE);
}

/* Reserves the file up to @end; or, if it does not reserve, sees to room for @more pages. */
static int reserve(struct dm_file *file, const struct file *opened, loff_t end, u64 more)
{
	struct dm_ask ask = {
		.sb = file->inode->i_sb, .opened = opened, .file = file, .bytes = end
	};

	if (!file->inode->i_size && !file->promised && !file->pages.mapping->nrpages) {
		dm_lock();
		dm_space_choose_way_locked(file);
		dm_unlock();
	}
	if (file->pages.meter) {
		ask.pages = more;
		return more ? dm_space_make_room(&ask) : 0;
	}
	ask.pages = pages_for(end);
	return ask.pages > file->promised ? dm_space_reserve(&ask) : 0;
}

/* The heap follows the inode. Watches would drown if each appending write were an event. */
static void note_size(struct dm_file *file, u64 promised, bool tell_watches)
{
	struct dh_heap_block *header = file->heap.header;
	u64 size = file->inode->i_size;

	dm_lock();
	dm_space_settle_locked(file, promised);
	if (tell_watches)
		dm_heap_resized_locked(&file->heap, size);
	file->heap.capacity = size;
	header->capacity = size;
	header->size = size;
	WRITE_ONCE(header->alloc_head, size);
	dm_unlock();
}

/* After a write or fallocate() that fell short: keeps the size, and the @promised pages of before. */
static void give_back_rest(struct dm_file *file, u64 promised)
{
	u64 kept = max(promised, pages_for(file->inode->i_size));

	filemap_invalidate_lock(file->pages.mapping);
	truncate_inode_pages(file->pages.mapping, kept << PAGE_SHIFT);
	filemap_invalidate_unlock(file->pages.mapping);
	note_size(file, min(file->promised, kept), false);
}

static int set_size(struct dm_file *file, const struct file *opened, loff_t size)
{
	bool grows = size > file->inode->i_size;
	int err = grows ? reserve(file, opened, size, 0) : 0;

	if (err)
		return err;
	filemap_invalidate_lock(file->pages.mapping);
	dm_pages_set_size(&file->pages, size);
	filemap_invalidate_unlock(file->pages.mapping);
	note_size(file, grows ? file->promised : min(file->promised, pages_for(size)), true);
	return 0;
}

static ssize_t file_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct inode *inode = file_inode(iocb->ki_filp);
	loff_t left = max_t(loff_t, i_size_read(inode) - iocb->ki_pos, 0);
	size_t wanted = iov_iter_count(to), size = min_t(u64, wanted, left);
	int err;

	iov_iter_truncate(to, size);
	err = dm_pages_read(&dm_file_of(inode)->pages, iocb->ki_pos, to);
	size -= iov_iter_count(to);
	iov_iter_reexpand(to, wanted - size);
	iocb->ki_pos += size;
	file_accessed(iocb->ki_filp);
	return size ?: err;
}

/* As on any file system, a write that does not fit is cut to what does. */
static int reserve_for_write(struct dm_file *file, struct kiocb *iocb, struct iov_iter *from)
{
	int err = reserve(file, iocb->ki_filp, iocb->ki_pos + iov_iter_count(from), 0);
	loff_t end;

	if (err != -ENOSPC)
		return err;
	end = (file->promised + dm_space_left(file)) << PAGE_SHIFT;
	if (end <= iocb->ki_pos)
		return err;
	iov_iter_truncate(from, end - iocb->ki_pos);
	return reserve(file, iocb->ki_filp, iocb->ki_pos + iov_iter_count(from), 0);
}

static int copy_in(struct dm_file *file, struct kiocb *iocb, struct iov_iter *from)
{
	loff_t end = iocb->ki_pos + iov_iter_count(from);
	int err;

	do {
		err = dm_pages_write(&file->pages, iocb->ki_pos, from);
		iocb->ki_pos = end - iov_iter_count(from);
	} while (err == -ENOSPC && !reserve(file, iocb->ki_filp, end, 1));
	return err;
}

static ssize_t write_checked(struct dm_file *file, struct kiocb *iocb, struct iov_iter *from)
{
	size_t wanted = iov_iter_count(from);
	loff_t start = iocb->ki_pos;
	u64 promised = file->promised;
	int err = reserve_for_write(file, iocb, from);

	if (!err) {
		if (start > file->inode->i_size)
			dm_pages_clear_tail(&file->pages);
		err = copy_in(file, iocb, from);
	}
	iov_iter_reexpand(from, wanted - (iocb->ki_pos - start));
	if (iocb->ki_pos > start && iocb->ki_pos > file->inode->i_size) {
		i_size_write(file->inode, iocb->ki_pos);
		note_size(file, file->promised, false);
	}
	if (err)
		give_back_rest(file, promised);
	return (iocb->ki_pos - start) ?: err;
}

static ssize_t file_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct inode *inode = file_inode(iocb->ki_filp);
	ssize_t result;

	inode_lock(inode);
	result = generic_write_checks(iocb, from);
	if (result > 0)
		result = file_modified(iocb->ki_filp) ?:
							write_checked(dm_file_of(inode), iocb, from);
	inode_unlock(inode);
	return result > 0 ? generic_write_sync(iocb, result) : result;
}

static int allocate(struct dm_file *file, struct file *opened, loff_t start, loff_t end,
		    bool keep_size)
{
	u64 promised = file->promised, span = pages_for(end) - (start >> PAGE_SHIFT);
	int err = inode_newsize_ok(file->inode, end);

	err = err   ?:
		      reserve(file, opened, end,
			      span - min_t(u64, span, file->pages.mapping->nrpages));
	if (err)
		return err;
	do {
		err = dm_pages_commit(&file->pages, start, end);
	} while (err == -ENOSPC && !reserve(file, opened, end, 1));
	if (!err && !keep_size && end > file->inode->i_size)
		err = set_size(file, opened, end);
	if (err)
		give_back_rest(file, promised);
	return err;
}

/* The size stays reserved, so that the hole can be filled again. */
static void punch(struct dm_file *file, loff_t start, loff_t length)
{
	filemap_invalidate_lock(file->pages.mapping);
	dm_pages_punch(&file->pages, start, length);
	filemap_invalidate_unlock(file->pages.mapping);
	note_size(file, file->promised, false);
}

static long file_fallocate(struct file *opened, int mode, loff_t start, loff_t length)
{
	struct inode *inode = file_inode(opened);
	int err = 0;

	if (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE))
		return -EOPNOTSUPP;
	inode_lock(inode);
	if (mode & FALLOC_FL_PUNCH_HOLE)
		punch(dm_file_of(inode), start, length);
	else
		err = allocate(dm_file_of(inode), opened, start, start + length, mode);
	err = err ?: file_modified(opened);
	inode_unlock(inode);
	return err;
}

static loff_t file_seek(struct file *opened, loff_t offset, int whence)
{
	if (whence == SEEK_DATA || whence == SEEK_HOLE)
		return dm_pages_seek(opened, offset, whence);
	return generic_file_llseek(opened, offset, whence);
}

static int file_mmap(struct file *opened, struct vm_area_struct *vma)
{
	struct dm_file *file = dm_file_of(file_inode(opened));

	if ((vma->vm_flags & (VM_SHARED | VM_WRITE)) == (VM_SHARED | VM_WRITE))
		dm_rule_mapped(file);
	dm_pages_mmap(&file->pages, vma);
	file_accessed(opened);
	return 0;
}

static int file_sync(struct file *opened, loff_t start, loff_t end, int data_only)
{
	dm_rule_synced(dm_file_of(file_inode(opened)));
	return 0;
}

static int file_open(struct inode *inode, struct file *opened)
{
	int err = generic_file_open(inode, opened);

	err = err ?: dm_rule_open(dm_file_of(inode), opened->f_flags & O_CREAT);
	if (err == -ESTALE) {
		/* The VFS looks the name up again, so this waits until the remover is through. */
		inode_lock_shared(inode);
		inode_unlock_shared(inode);
	}
	opened->f_mode |= FMODE_CAN_ODIRECT;
	return err;
}

static int file_release(struct inode *inode, struct file *opened)
{
	dm_rule_close(dm_file_of(inode));
	return 0;
}

/* The mount holds the module, so the files need not. */
const struct file_operations dm_file_ops = {
	.open = file_open,
	.release = file_release,
	.llseek = file_seek,
	.read_iter = file_read,
	.write_iter = file_write,
	.splice_read = dm_splice_read,
	.splice_write = iter_file_splice_write,
	.fallocate = file_fallocate,
	.mmap = file_mmap,
	.get_unmapped_area = thp_get_unmapped_area,
	.fsync = file_sync,
	.setlease = generic_setlease,
};

static void note_access(struct dm_file *file, struct dm_owner *owner)
{
	dm_lock();
	if (owner)
		dm_heap_set_owner_locked(&file->heap, owner);
	file->heap.gid = file->inode->i_gid;
	file->heap.mode = file->inode->i_mode & S_IALLUGO;
	dm_unlock();
}

static int file_setattr(struct dm_idmap *idmap, struct dentry *dentry, struct iattr *attr)
{
	struct inode *inode = d_inode(dentry);
	struct dm_file *file = dm_file_of(inode);
	struct dm_owner *owner = NULL;
	int err = setattr_prepare(idmap, dentry, attr);

	if (!err && attr->ia_valid & ATTR_UID) {
		owner = dm_owner_of(attr->ia_uid);
		err = owner ? 0 : -ENOMEM;
	}
	if (!err && attr->ia_valid & ATTR_SIZE) {
		if (attr->ia_size != inode->i_size)
			attr->ia_valid |= ATTR_MTIME | ATTR_CTIME;
		err = set_size(file, attr->ia_valid & ATTR_FILE ? attr->ia_file : NULL,
			       attr->ia_size);
	}
	if (err)
		return err;
	setattr_copy(idmap, inode, attr);
	if (attr->ia_valid & (ATTR_UID | ATTR_GID | ATTR_MODE))
		note_access(file, owner);
	return 0;
}

static int file_getattr(struct dm_idmap *idmap, const struct path *path, struct kstat *stat,
			u32 mask, unsigned int flags)
{
	struct inode *inode = d_inode(path->dentry);

	dm_fillattr(idmap, mask, inode, stat);
	stat->blocks = dm_pages_resident(&dm_file_of(inode)->pages) >> 9;
	return 0;
}

const struct inode_operations dm_file_inode_ops = {
	.setattr = file_setattr,
	.getattr = file_getattr,
};
