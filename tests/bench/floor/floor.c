// SPDX-License-Identifier: GPL-2.0-only
/*
 * For benchmarks only: the least that an ioctl can do to read or write vmalloc
 * memory. It has no lookup and no lock, and all callers share its bytes. With
 * no argument it does nothing at all.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <dmemory/ioctl.h>

static void *bytes;

static long floor_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct dmemory_io_args args;

	if (!arg)
		return 0;
	if (copy_from_user(&args, (void __user *)arg, sizeof(args)))
		return -EFAULT;
	if (args.size > DHEAP_BLOCK_DATA_SIZE)
		return -ERANGE;
	if (cmd == DMEMORY_IOC_WRITE)
		return copy_from_user(bytes, u64_to_user_ptr(args.buffer), args.size) ? -EFAULT : 0;
	return copy_to_user(u64_to_user_ptr(args.buffer), bytes, args.size) ? -EFAULT : 0;
}

static const struct file_operations floor_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = floor_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "dmemory-floor",
	.fops = &floor_fops,
};

static int __init floor_init(void)
{
	int err;

	bytes = vzalloc(DHEAP_BLOCK_DATA_SIZE);
	if (!bytes)
		return -ENOMEM;
	err = misc_register(&device);
	if (err)
		vfree(bytes);
	return err;
}

static void __exit floor_exit(void)
{
	misc_deregister(&device);
	vfree(bytes);
}

module_init(floor_init);
module_exit(floor_exit);

MODULE_DESCRIPTION("The floor for dmemory's benchmarks");
MODULE_LICENSE("GPL");
