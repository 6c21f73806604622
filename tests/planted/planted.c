// SPDX-License-Identifier: GPL-2.0-only
/* Bugs on request, to show that the rig catches each kind. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#define LEAKED 16

static char *bug = "";
module_param(bug, charp, 0);
MODULE_PARM_DESC(bug, "use-after-free, inversion, leak or warning");

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);
/* Reachable until the module goes, as a leak at unload would be. */
static void *objects[LEAKED];

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static int __init planted_init(void)
{
	for (int i = 0; i < LEAKED; i++)
		WRITE_ONCE(objects[i], kzalloc(sizeof(long), GFP_KERNEL));
	if (!strcmp(bug, "inversion")) {
		lock_both(&first, &second);
		lock_both(&second, &first);
	}
	WARN_ON(!strcmp(bug, "warning"));
	return 0;
}

static void __exit planted_exit(void)
{
	if (!strcmp(bug, "leak"))
		return;
	for (int i = 0; i < LEAKED; i++)
		kfree(objects[i]);
	if (!strcmp(bug, "use-after-free"))
		pr_info("%ld\n", *(long *)READ_ONCE(objects[0]));
}

module_init(planted_init);
module_exit(planted_exit);

MODULE_DESCRIPTION("Planted bugs for dmemory's test rig");
MODULE_LICENSE("GPL");
