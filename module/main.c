// SPDX-License-Identifier: GPL-2.0-only
/* dmemory: memory that cleans up after itself. Locking is described in block.h. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "block.h"
#include "collect.h"
#include "device.h"
#include "dump.h"
#include "heap.h"
#include "lhgc.h"
#include "owner.h"
#include "params.h"

/* In order of start. The device is last, since it can be opened at once. */
static const struct part {
	const char *name;
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ "the block", dm_block_init, dm_block_exit },
	{ "the lhgc thread", dm_lhgc_start, dm_lhgc_stop },
	{ "the dump in debugfs", dm_dump_init, dm_dump_exit },
	{ "/dev/dmemory", dm_device_init, dm_device_exit },
};

static void unwind(size_t started)
{
	while (started--)
		parts[started].exit();
}

static int __init dmemory_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init();

		if (err) {
			pr_err("cannot set up %s: %pe\n", parts[i].name, ERR_PTR(err));
			unwind(i);
			return err;
		}
	}
	pr_info("%u MiB in %u slots\n", dm_params.size_mb, dm_block.header->total_slots);
	return 0;
}

static void __exit dmemory_exit(void)
{
	unwind(ARRAY_SIZE(parts));
	dm_heaps_exit();
	dm_collect_exit();
	dm_owners_exit();
}

module_init(dmemory_init);
module_exit(dmemory_exit);

MODULE_DESCRIPTION("Memory that cleans up after itself");
MODULE_LICENSE("GPL");
MODULE_VERSION(DMEMORY_VERSION);
