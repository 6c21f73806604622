// SPDX-License-Identifier: GPL-2.0-only
/* /dev/dmemory: checks each ioctl's arguments and passes them on. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <dmemory/ioctl.h>

#include "args.h"
#include "create.h"
#include "device.h"
#include "export.h"
#include "hold.h"
#include "info.h"
#include "io.h"
#include "lhgc.h"
#include "name.h"
#include "query.h"

#define ANY_SIZE(cmd) ((cmd) & ~IOCSIZE_MASK)

/* Returns the string's length, or @size if it is longer and @text has no NUL. */
static long read_text(char *text, size_t size, u64 pointer)
{
	return strncpy_from_user(text, u64_to_user_ptr(pointer), size) ?: -ENODATA;
}

static int read_name(char name[DHEAP_NAME_MAX + 1], u64 pointer)
{
	long length = read_text(name, DHEAP_NAME_MAX + 1, pointer);

	return length > DHEAP_NAME_MAX ? -ENAMETOOLONG : min(length, 0L);
}

static int check_holder(const struct dm_holder *holder, u64 id)
{
	return id && id != holder->id ? -EBADF : 0;
}

/* A hold that the caller never learns of must not stay. */
static int give_handle(struct dm_holder *holder, struct dh_heap __user *to,
		       const struct dh_heap *handle)
{
	if (!copy_to_user(to, handle, sizeof(*handle)))
		return 0;
	dm_hold_close(holder, handle->generation);
	return -EFAULT;
}

/* Gives the reserved @fd to @file, or releases it if @file is an error. */
static int give_file(int fd, struct file *file)
{
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

static int ioctl_version(struct dm_holder *holder, unsigned int cmd, void __user *argp)
{
	struct dmemory_version_args args = {
		.abi_version = DMEMORY_ABI_VERSION,
		.holder = holder->id,
	};

	return dm_write_record(argp, _IOC_SIZE(cmd), &args, sizeof(args));
}

static int ioctl_create(struct dm_holder *holder, unsigned int cmd,
			struct dmemory_create_args __user *argp)
{
	char source[DHEAP_SOURCE_MAX] = {};
	struct dmemory_create_args args;
	long length;
	int err;

	err = dm_read_args(&args, sizeof(args), cmd, argp) ?: check_holder(holder, args.holder);
	if (err)
		return err;
	length = read_text(source, sizeof(source) - 1, args.source);
	if (length < 0)
		return length;
	if (args._pad || (args.flags & ~(DHEAP_PINNED | DHEAP_NOWAIT)))
		return -EINVAL;
	err = dm_create(holder, source, args.capacity, args.flags, &args.handle);
	return err ?: give_handle(holder, &argp->handle, &args.handle);
}

static int ioctl_close(struct dm_holder *holder, unsigned int cmd, void __user *argp)
{
	struct dmemory_close_args args;

	return dm_read_args(&args, sizeof(args), cmd, argp) ?:
							      dm_hold_close(holder, args.generation);
}

static bool fits(const struct dm_heap *heap, const struct dmemory_io_args *args)
{
	return args->size <= heap->capacity && args->offset <= heap->capacity - args->size;
}

static __always_inline int read_heap(struct dm_heap *heap, const struct dmemory_io_args *args)
{
	struct iov_iter to;

	if (!fits(heap, args))
		return -ERANGE;
	iov_iter_ubuf(&to, ITER_DEST, u64_to_user_ptr(args->buffer), args->size);
	return dm_io_read(heap, args->offset, &to);
}

static __always_inline int write_heap(struct dm_heap *heap, const struct dmemory_io_args *args)
{
	void __user *buffer = u64_to_user_ptr(args->buffer);
	struct iov_iter from;

	if (!fits(heap, args))
		return -EFBIG;
	/* A buffer within one page fails at its first byte or not at all. */
	if (offset_in_page(args->buffer) + args->size > PAGE_SIZE) {
		int err = dm_io_probe(buffer, args->size);

		if (err)
			return err;
	}
	iov_iter_ubuf(&from, ITER_SOURCE, buffer, args->size);
	return dm_io_write(heap, args->offset, &from);
}

/* Inlined into each of its two callers, where @write is a constant. */
static __always_inline int ioctl_io(struct dm_holder *holder, unsigned int cmd, void __user *argp,
				    bool write)
{
	struct dmemory_io_args args;
	struct dm_heap *heap;
	int err = dm_read_args(&args, sizeof(args), cmd, argp);

	if (err)
		return err;
	heap = dm_hold_enter(holder, args.generation, write);
	if (IS_ERR(heap))
		return PTR_ERR(heap);
	if (args.size)
		err = write ? write_heap(heap, &args) : read_heap(heap, &args);
	dm_heap_leave(heap);
	return err;
}

static int ioctl_pin(struct dm_holder *holder, unsigned int cmd, void __user *argp)
{
	struct dmemory_pin_args args;
	int err = dm_read_args(&args, sizeof(args), cmd, argp);

	if (err)
		return err;
	if (args._pad || (args.flags & ~DHEAP_PINNED))
		return -EINVAL;
	return dm_hold_pin(holder, args.generation, args.flags);
}

/*
 * Opens the device again as its first opener, since the caller may have given
 * up the right. If that was root, only RLIMIT_NOFILE limits the copies.
 */
static struct file *clone_file(struct file *file)
{
	const struct cred *callers = override_creds(file->f_cred);
	struct file *copy = file_clone_open(file);
	int err;

	revert_creds(callers);
	if (IS_ERR(copy))
		return copy;
	err = dm_holds_copy(copy->private_data, file->private_data);
	if (!err)
		return copy;
	fput(copy);
	return ERR_PTR(err);
}

static int ioctl_clone(struct file *file, unsigned int cmd, void __user *argp)
{
	struct dmemory_clone_args args;
	int fd, err = dm_read_args(&args, sizeof(args), cmd, argp);

	err = err ?: check_holder(file->private_data, args.holder);
	fd = err ?: get_unused_fd_flags(O_CLOEXEC);
	return fd < 0 ? fd : give_file(fd, clone_file(file));
}

static int ioctl_collect(unsigned int cmd, void __user *argp)
{
	struct dmemory_collect_report report = {};
	struct dmemory_collect_args args;
	int err = dm_read_args(&args, sizeof(args), cmd, argp);

	if (err)
		return err;
	if (args._pad || args.size > DM_RECORD_MAX ||
	    (args.flags & ~(DMEMORY_COLLECT_IDLE | DMEMORY_COLLECT_COMPACT)))
		return -EINVAL;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	err = dm_lhgc_collect(args.flags, &report);
	return err   ?:
		       dm_write_record(u64_to_user_ptr(args.report), args.size, &report,
				       sizeof(report));
}

static noinline_for_stack int ioctl_share(struct dm_holder *holder, unsigned int cmd,
					  void __user *argp)
{
	struct dmemory_share_args args;
	char name[DHEAP_NAME_MAX + 1];
	int err = dm_read_args(&args, sizeof(args), cmd, argp) ?: read_name(name, args.name);

	if (err)
		return err;
	if ((args.mode & ~0777) || (args.flags & ~DHEAP_REPLACE))
		return -EINVAL;
	return dm_name_share(holder, args.generation, name, args.mode, args.linger_ms, args.flags);
}

static noinline_for_stack int ioctl_open(struct dm_holder *holder, unsigned int cmd,
					 struct dmemory_open_args __user *argp)
{
	struct dmemory_open_args args;
	char name[DHEAP_NAME_MAX + 1];
	int err = dm_read_args(&args, sizeof(args), cmd, argp) ?: check_holder(holder, args.holder);

	err = err ?: read_name(name, args.name);
	if (err)
		return err;
	if (args._pad || (args.flags & ~DHEAP_READ_ONLY))
		return -EINVAL;
	err = dm_name_open(holder, name, args.flags, &args.handle);
	return err ?: give_handle(holder, &argp->handle, &args.handle);
}

static noinline_for_stack int ioctl_unlink(unsigned int cmd, void __user *argp)
{
	struct dmemory_unlink_args args;
	char name[DHEAP_NAME_MAX + 1];
	int err = dm_read_args(&args, sizeof(args), cmd, argp) ?: read_name(name, args.name);

	return err ?: dm_name_unlink(name);
}

static int ioctl_export(struct dm_holder *holder, unsigned int cmd,
			struct dmemory_export_args __user *argp)
{
	struct dmemory_export_args args;
	struct dm_heap *heap;
	int fd, err = dm_read_args(&args, sizeof(args), cmd, argp);

	if (err)
		return err;
	if (args._pad || (args.flags & ~DHEAP_READ_ONLY))
		return -EINVAL;
	heap = dm_hold_enter(holder, args.generation, !args.flags);
	if (IS_ERR(heap))
		return PTR_ERR(heap);
	/* A writable export cannot be undone, so all that can fail comes first. */
	fd = put_user(heap->capacity, &argp->capacity) ?: get_unused_fd_flags(O_CLOEXEC);
	if (fd >= 0)
		fd = give_file(fd, dm_export(holder, heap, !args.flags));
	dm_heap_leave(heap);
	return fd;
}

static noinline_for_stack int ioctl_stat(struct dm_holder *holder, unsigned int cmd,
					 void __user *argp)
{
	struct dmemory_stat_args args;
	struct dh_heap_stat stat;
	int err = dm_read_args(&args, sizeof(args), cmd, argp);

	err = err ?: dm_info_stat(holder, args.generation, &stat);
	return err ?: dm_write_record(u64_to_user_ptr(args.stat), args.size, &stat, sizeof(stat));
}

static noinline long control_ioctl(struct file *file, unsigned int cmd, void __user *argp)
{
	struct dm_holder *holder = file->private_data;

	switch (ANY_SIZE(cmd)) {
	case ANY_SIZE(DMEMORY_IOC_VERSION):
		return ioctl_version(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_CREATE):
		return ioctl_create(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_CLOSE):
		return ioctl_close(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_PIN):
		return ioctl_pin(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_CLONE):
		return ioctl_clone(file, cmd, argp);
	case DMEMORY_IOC_ADOPT:
		dm_holder_adopt(holder);
		return 0;
	case ANY_SIZE(DMEMORY_IOC_COUNTERS):
		return dm_query_counters(cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_COLLECT):
		return ioctl_collect(cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_DUMP):
		return dm_query_dump(cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_SHARE):
		return ioctl_share(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_OPEN):
		return ioctl_open(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_UNLINK):
		return ioctl_unlink(cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_EXPORT):
		return ioctl_export(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_STAT):
		return ioctl_stat(holder, cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_STATS):
		return dm_query_stats(cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_LIST):
		return dm_query_list(cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_HISTORY):
		return dm_query_history(cmd, argp);
	case ANY_SIZE(DMEMORY_IOC_SLOT_MAP):
		return dm_query_slot_map(cmd, argp);
	default:
		return -ENOTTY;
	}
}

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *argp = (void __user *)arg;

	switch (ANY_SIZE(cmd)) {
	case ANY_SIZE(DMEMORY_IOC_READ):
		return ioctl_io(file->private_data, cmd, argp, false);
	case ANY_SIZE(DMEMORY_IOC_WRITE):
		return ioctl_io(file->private_data, cmd, argp, true);
	default:
		return control_ioctl(file, cmd, argp);
	}
}

static int device_open(struct inode *inode, struct file *file)
{
	/* Or else read permission on the device would be enough to fill the block. */
	if (~file->f_mode & (FMODE_READ | FMODE_WRITE))
		return -EACCES;
	file->private_data = dm_holder_create();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	dm_holder_destroy(file->private_data);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_fops,
	.mode = 0600,
};

int dm_device_init(void)
{
	return misc_register(&device);
}

void dm_device_exit(void)
{
	misc_deregister(&device);
}
