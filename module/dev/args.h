/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_DEV_ARGS_H
#define DMEMORY_DEV_ARGS_H

/* Moving ioctl arguments across the user boundary. */

#include <linux/file.h>
#include <linux/ioctl.h>
#include <linux/kernel.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#define DM_RECORD_MAX 4096
#define DM_ANY_SIZE(cmd) ((cmd) & ~IOCSIZE_MASK)

/* Reads a struct that newer callers may have made longer. */
static __always_inline int dm_read_args(void *args, size_t size, unsigned int cmd,
					const void __user *from)
{
	if (likely(_IOC_SIZE(cmd) == size))
		return copy_from_user(args, from, size) ? -EFAULT : 0;
	if (_IOC_SIZE(cmd) < size)
		return -EINVAL;
	return copy_struct_from_user(args, size, from, _IOC_SIZE(cmd));
}

/* Fills @room bytes with as much of @record as fits, and then zeros. */
static inline int dm_write_record(void __user *to, u64 room, const void *record, size_t size)
{
	if (room > DM_RECORD_MAX)
		return -EINVAL;
	if (room < size)
		size = room;
	return copy_to_user(to, record, size) || clear_user(to + size, room - size) ? -EFAULT : 0;
}

/* Gives the reserved @fd to @file, or releases it if @file is an error. */
static inline int dm_give_file(int fd, struct file *file)
{
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

#endif
