// SPDX-License-Identifier: GPL-2.0-only
/* A heap as a file of fixed size. */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "export.h"
#include "holder.h"
#include "io.h"
#include "pages.h"

static struct dm_heap *heap_of(const struct file *file)
{
	return ((struct dm_export *)file->private_data)->heap;
}

static ssize_t transfer(struct kiocb *iocb, struct iov_iter *iter,
			int (*copy)(struct dm_heap *heap, size_t offset, struct iov_iter *iter))
{
	struct dm_heap *heap = heap_of(iocb->ki_filp);
	size_t wanted = iov_iter_count(iter);
	size_t size = min_t(size_t, wanted, heap->capacity - iocb->ki_pos);
	int err;

	/* The file keeps the heap alive and from going idle, so it need not be entered. */
	iov_iter_truncate(iter, size);
	err = copy(heap, iocb->ki_pos, iter);
	size -= iov_iter_count(iter);
	iov_iter_reexpand(iter, wanted - size);
	iocb->ki_pos += size;
	return size ?: err;
}

static bool at_end(const struct kiocb *iocb)
{
	return (u64)iocb->ki_pos >= heap_of(iocb->ki_filp)->capacity;
}

static ssize_t export_read(struct kiocb *iocb, struct iov_iter *to)
{
	return at_end(iocb) ? 0 : transfer(iocb, to, dm_io_read);
}

static ssize_t export_write(struct kiocb *iocb, struct iov_iter *from)
{
	if (!iov_iter_count(from))
		return 0;
	if (at_end(iocb) || (iocb->ki_flags & IOCB_APPEND))
		return -ENOSPC;
	return transfer(iocb, from, dm_io_write);
}

/* Only after MADV_DONTNEED or the like: mmap puts every page in place. */
static vm_fault_t export_fault(struct vm_fault *fault)
{
	struct dm_heap *heap = heap_of(fault->vma->vm_file);

	if (fault->pgoff >= dm_heap_pages(heap))
		return VM_FAULT_SIGBUS;
	fault->page = dm_slot_data_pages(heap->slot)[fault->pgoff];
	get_page(fault->page);
	return 0;
}

static const struct vm_operations_struct export_vm_ops = {
	.fault = export_fault,
};

/* An exported heap does not move, so this and the fault handler need no lock. */
static int export_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct dm_heap *heap = heap_of(file);
	unsigned long limit = dm_heap_pages(heap);
	unsigned long count = vma_pages(vma);
	struct page **pages;

	/* Refusing pages past the end, here and in mremap(), is what rules out SIGBUS. */
	if (vma->vm_pgoff > limit || count > limit - vma->vm_pgoff)
		return -EINVAL;
	/* VM_SEQ_READ spares munmap() from noting the use of pages that are on no LRU list. */
	vm_flags_set(vma, VM_DONTEXPAND | VM_MIXEDMAP | VM_SEQ_READ);
	vma->vm_ops = &export_vm_ops;

	pages = dm_slot_data_pages(heap->slot) + vma->vm_pgoff;
	for (unsigned long done = 0; done < count; done += DM_CHUNK_PAGES) {
		unsigned long chunk = min_t(unsigned long, count - done, DM_CHUNK_PAGES);
		int err = vm_insert_pages(vma, vma->vm_start + done * PAGE_SIZE, pages + done,
					  &chunk);

		if (err)
			return err;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

/* heap->exports only rises under data_lock, so a zero holds. */
static void detach_if_unexported(struct dm_heap *heap)
{
	if (heap->inode && !READ_ONCE(heap->exports))
		dm_pages_detach(heap);
}

void dm_export_retire_locked(struct dm_heap *heap) __must_hold(&dm_block.lock)
{
	if (heap->exports || !READ_ONCE(heap->inode) || !down_write_trylock(&heap->data_lock))
		return;
	spin_unlock(&dm_block.lock);
	detach_if_unexported(heap);
	up_write(&heap->data_lock);
	spin_lock(&dm_block.lock);
}

static int export_release(struct inode *inode, struct file *file)
{
	bool closed = !(current->flags & (PF_EXITING | PF_KTHREAD));
	struct dm_export *export = file->private_data;
	struct dm_heap *heap;

	if (!export)
		return 0;
	heap = export->heap;
	/* If the heap dies here, it is the end of this call that reclaims it. */
	dm_heap_enter(heap);
	spin_lock(&dm_block.lock);
	list_del(&export->link);
	WRITE_ONCE(heap->exports, heap->exports - 1);
	dm_heap_restart_ageing_locked(heap);
	if (!--heap->holders)
		dm_heap_last_holder_left_locked(heap, closed);
	dm_export_retire_locked(heap);
	spin_unlock(&dm_block.lock);
	dm_heap_leave(heap);

	put_pid(export->pid);
	kfree(export);
	return 0;
}

static const struct file_operations export_fops = {
	.owner = THIS_MODULE,
	.llseek = generic_file_llseek,
	.read_iter = export_read,
	.write_iter = export_write,
	.mmap = export_mmap,
	.fsync = noop_fsync,
	.release = export_release,
};

/* Mounting is slow, so a holder that has exported once keeps the filesystem for the next time. */
static int pin_fs_for(struct dm_holder *holder)
{
	int err;

	if (READ_ONCE(holder->pins_fs))
		return 0;
	err = dm_pages_pin_fs();
	if (!err && xchg(&holder->pins_fs, 1))
		dm_pages_unpin_fs();
	return err;
}

/* Fails if another thread has closed the hold meanwhile, and it was the last. */
static bool add_holder(struct dm_heap *heap, struct dm_export *export)
{
	bool held;

	spin_lock(&dm_block.lock);
	held = heap->state == DM_HEAP_HELD;
	if (held) {
		export->heap = heap;
		export->pid = get_pid(task_tgid(current));
		list_add_tail(&export->link, &heap->export_files);
		heap->holders++;
		WRITE_ONCE(heap->exports, heap->exports + 1);
		dm_heap_restart_ageing_locked(heap);
	}
	spin_unlock(&dm_block.lock);
	return held;
}

static struct file *open_file(struct dm_heap *heap, struct dm_export *export, bool writable)
{
	int flags = O_LARGEFILE | (writable ? O_RDWR : O_RDONLY);
	struct file *file = dm_pages_open(heap, flags, &export_fops);

	if (IS_ERR(file))
		return file;
	if (!add_holder(heap, export)) {
		fput(file);
		return ERR_PTR(-ESTALE);
	}
	file->private_data = export;
	file->f_mode |= FMODE_PREAD | FMODE_PWRITE;
	if (writable)
		dm_io_use_all(heap);
	return file;
}

struct file *dm_export(struct dm_holder *holder, struct dm_heap *heap, bool writable)
{
	struct dm_export *export;
	struct file *file;
	int err = pin_fs_for(holder);

	if (err)
		return ERR_PTR(err);
	export = kmalloc(sizeof(*export), GFP_KERNEL_ACCOUNT);
	if (!export)
		return ERR_PTR(-ENOMEM);
	if (down_write_killable(&heap->data_lock)) {
		kfree(export);
		return ERR_PTR(-EINTR);
	}
	file = open_file(heap, export, writable);
	if (IS_ERR(file)) {
		kfree(export);
		detach_if_unexported(heap);
	}
	up_write(&heap->data_lock);
	return file;
}
