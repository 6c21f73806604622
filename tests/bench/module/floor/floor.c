// SPDX-License-Identifier: GPL-2.0-only
/*
 * For benchmarks only: the least that an ioctl can do to read or write vmalloc
 * memory. It has no lookup and no lock, and all callers share its bytes. With
 * no argument it does nothing at all. A write runs the attic's cipher.
 */
#include <crypto/aead.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/slab.h>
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

static int encrypt_records(struct aead_request *request, void *record, size_t count)
{
	struct scatterlist list;
	u8 nonce[12] = {};
	int err = 0;

	sg_init_one(&list, record, SZ_32K);
	aead_request_set_callback(request, CRYPTO_TFM_REQ_MAY_SLEEP, NULL, NULL);
	aead_request_set_ad(request, 0);
	aead_request_set_crypt(request, &list, &list, SZ_32K - 16, nonce);
	while (count-- && !err)
		err = crypto_aead_encrypt(request);
	return err;
}

/* Encrypts as many bytes as it is given, and does not look at them. */
static ssize_t floor_write(struct file *file, const char __user *unused, size_t size, loff_t *at)
{
	struct crypto_aead *cipher = crypto_alloc_aead("gcm(aes)", 0, 0);
	struct aead_request *request;
	int err = -ENOMEM;
	void *record;

	if (IS_ERR(cipher))
		return PTR_ERR(cipher);
	request = aead_request_alloc(cipher, GFP_KERNEL);
	record = kzalloc(SZ_32K, GFP_KERNEL);
	if (request && record)
		err = crypto_aead_setkey(cipher, record, 32);
	if (!err)
		err = encrypt_records(request, record, size / SZ_32K);
	kfree(record);
	aead_request_free(request);
	crypto_free_aead(cipher);
	return err ?: size;
}

static const struct file_operations floor_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = floor_ioctl,
	.write = floor_write,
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
