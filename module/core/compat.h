/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_CORE_COMPAT_H
#define DMEMORY_CORE_COMPAT_H

/* All differences between the supported kernels. Kbuild sets the HAVE_ macros. */

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>

#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* The first argument of the inode operations. */
#ifdef HAVE_SETATTR_IDMAP
#define dm_idmap mnt_idmap
#else
#define dm_idmap user_namespace
#endif

static inline void dm_fillattr(struct dm_idmap *idmap, u32 mask, struct inode *inode,
			       struct kstat *stat)
{
#ifdef HAVE_FILLATTR_MASK
	generic_fillattr(idmap, mask, inode, stat);
#else
	generic_fillattr(idmap, inode, stat);
#endif
}

/* Splicing through ->read_iter(). */
#ifdef HAVE_COPY_SPLICE_READ
#define dm_splice_read copy_splice_read
#else
#define dm_splice_read generic_file_splice_read
#endif

#endif
