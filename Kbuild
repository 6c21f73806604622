# SPDX-License-Identifier: GPL-2.0-only
obj-m := dmemory.o
dmemory-y := $(addprefix module/, block.o collect.o compact.o create.o device.o dump.o export.o \
	heap.o hold.o holder.o idle.o info.o io.o lhgc.o main.o name.o owner.o pages.o params.o \
	query.o reclaim.o runs.o scan.o stats.o trace.o)

dmemory-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/uapi -I$(src)/module -DDMEMORY_VERSION='"$(dmemory-version)"'

# For compat.h. Distributions backport, so ask the headers and not the version.
dmemory-probe = $(shell grep -q $(1) $(srctree)/include/linux/$(2) && echo -D$(3))
dmemory-has := $(call dmemory-probe,vm_flags_set,mm.h,HAVE_VM_FLAGS_SET) \
	$(call dmemory-probe,hrtimer_setup,hrtimer.h,HAVE_HRTIMER_SETUP) \
	$(call dmemory-probe,'simple_setattr.*struct mnt_idmap',fs.h,HAVE_SETATTR_IDMAP)
ccflags-y += $(dmemory-has)
