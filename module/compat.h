/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_COMPAT_H
#define DMEMORY_COMPAT_H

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

/* The first argument of ->setattr(). */
#ifdef HAVE_SETATTR_IDMAP
#define dm_idmap mnt_idmap
#else
#define dm_idmap user_namespace
#endif

#endif
