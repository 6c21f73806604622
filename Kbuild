# SPDX-License-Identifier: GPL-2.0-only
obj-m := dmemory.o
dmemory-y := module/main.o module/params.o
dmemory-y += $(addprefix module/dev/, calls.o debugfs.o device.o dump.o export.o query.o \
	watchfd.o)
dmemory-y += $(addprefix module/fs/, creator.o dir.o entries.o file.o glob.o handle.o \
	inode.o names.o options.o refusal.o remove.o review.o rule.o space.o stale.o status.o \
	store.o super.o tally.o tidy.o xattr.o)
dmemory-$(CONFIG_TMPFS_POSIX_ACL) += module/fs/acl.o
dmemory-y += $(addprefix module/lhgc/, keeper.o scan.o shelf.o thread.o)
dmemory-y += $(addprefix module/block/, block.o compact.o map.o move.o plan.o room.o runs.o store.o \
	survey.o)
dmemory-y += $(addprefix module/attic/, attic.o disk.o read.o stream.o write.o)
dmemory-y += $(addprefix module/elastic/, folios.o join.o limit.o map.o munlock.o pages.o store.o \
	supply.o survey.o)
dmemory-$(CONFIG_NUMA) += module/elastic/nodes.o
dmemory-y += $(addprefix module/core/, access.o collect.o create.o event.o exports.o heap.o \
	history.o hold.o holder.o info.o inherit.o io.o journal.o linger.o listen.o lock.o name.o owner.o \
	pseudofs.o queue.o reclaim.o refusal.o resize.o seal.o settings.o share.o signal.o state.o stats.o \
	trace.o watch.o)

dmemory-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/uapi -I$(src)/module -DDMEMORY_VERSION='"$(dmemory-version)"'

# For compat.h. Distributions backport, so ask the headers and not the version.
dmemory-probe = $(shell grep -q $(1) $(srctree)/include/linux/$(2) && echo -D$(3))
dmemory-has := $(call dmemory-probe,vm_flags_set,mm.h,HAVE_VM_FLAGS_SET) \
	$(call dmemory-probe,error_remove_folio,fs.h,HAVE_ERROR_REMOVE_FOLIO) \
	$(call dmemory-probe,-s __pagevec_release,pagevec.h,HAVE_PAGEVEC_RELEASE) \
	$(call dmemory-probe,'bool hugepage',gfp.h,HAVE_ALLOC_FOLIO_HUGEPAGE) \
	$(call dmemory-probe,'pgoff_t .ilx',mm.h,HAVE_POLICY_ILX) \
	$(if $(wildcard $(srctree)/include/linux/folio_batch.h),-DHAVE_FOLIO_BATCH_H) \
	$(call dmemory-probe,hrtimer_setup,hrtimer.h,HAVE_HRTIMER_SETUP) \
	$(call dmemory-probe,'simple_setattr.*struct mnt_idmap',fs.h,HAVE_SETATTR_IDMAP) \
	$(call dmemory-probe,'generic_fillattr.*u32',fs.h,HAVE_FILLATTR_MASK) \
	$(call dmemory-probe,copy_splice_read,fs.h,HAVE_COPY_SPLICE_READ) \
	$(call dmemory-probe,'struct dentry ...mkdir',fs.h,HAVE_MKDIR_DENTRY) \
	$(call dmemory-probe,'umode_t. bool',fs.h,HAVE_CREATE_EXCL) \
	$(call dmemory-probe,'d_revalidate.*struct inode',dcache.h,HAVE_REVALIDATE_PARENT) \
	$(call dmemory-probe,d_make_persistent,dcache.h,HAVE_D_MAKE_PERSISTENT) \
	$(call dmemory-probe,set_default_d_op,dcache.h,HAVE_SET_DEFAULT_D_OP) \
	$(call dmemory-probe,inode_set_ctime_to_ts,fs.h,HAVE_INODE_SET_CTIME) \
	$(call dmemory-probe,inode_set_mtime_to_ts,fs.h,HAVE_INODE_SET_MTIME) \
	$(call dmemory-probe,userspace_init_fs,fs_struct.h,HAVE_USERSPACE_INIT_FS) \
	$(call dmemory-probe,lookup_noperm,namei.h,HAVE_LOOKUP_NOPERM) \
	$(call dmemory-probe,super_set_uuid,fs.h,HAVE_SUPER_SET_UUID) \
	$(call dmemory-probe,file_kattr,fs.h,HAVE_FILE_KATTR) \
	$(call dmemory-probe,'set_acl.*struct dentry',fs.h,HAVE_SET_ACL_DENTRY) \
	$(call dmemory-probe,posix_acl_access_xattr_handler,posix_acl_xattr.h,HAVE_ACL_XATTR_HANDLERS) \
	$(call dmemory-probe,simple_xattr_space,xattr.h,HAVE_XATTR_SPACE) \
	$(call dmemory-probe,'inode_listsecurity.*ssize_t',security.h,HAVE_LISTSECURITY_REMAINING) \
	$(call dmemory-probe,for_each_alias,dcache.h,HAVE_FOR_EACH_ALIAS) \
	$(if $(wildcard $(srctree)/include/linux/filelock.h),-DHAVE_FILELOCK_H)
ccflags-y += $(dmemory-has)
