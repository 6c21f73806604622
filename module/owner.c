// SPDX-License-Identifier: GPL-2.0-only
/* Limits for each user. */
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "block.h"
#include "hold.h"
#include "owner.h"
#include "params.h"

/* Descriptors multiply the limit on one holder, so one user's holds get this part of RAM. */
#define RAM_PER_HOLD_BYTE 16
#define HOLD_BYTES 96 /* what kmalloc() takes for one */

static_assert(sizeof(struct dm_own_hold) <= HOLD_BYTES);

static DEFINE_XARRAY_FLAGS(owners, XA_FLAGS_ACCOUNT);

struct dm_owner *dm_owner_current(void)
{
	kuid_t uid = current_fsuid();
	struct dm_owner *owner = xa_load(&owners, __kuid_val(uid));
	struct dm_owner *rival;

	if (likely(owner))
		return owner;
	owner = kzalloc(sizeof(*owner), GFP_KERNEL_ACCOUNT);
	if (!owner)
		return NULL;
	owner->uid = uid;
	INIT_LIST_HEAD(&owner->ageing);
	rival = xa_cmpxchg(&owners, __kuid_val(uid), NULL, owner, GFP_KERNEL);
	if (!rival)
		return owner;
	kfree(owner);
	return xa_is_err(rival) ? NULL : rival;
}

u32 dm_owner_over_quota_locked(const struct dm_owner *owner, u32 slots)
{
	u64 percent = READ_ONCE(dm_params.user_quota_pct);
	u32 quota;

	lockdep_assert_held(&dm_block.lock);
	if (percent == 100 || uid_eq(owner->uid, GLOBAL_ROOT_UID))
		return 0;
	quota = DIV_ROUND_UP_ULL(percent * dm_block.header->total_slots, 100);
	return max(owner->slots + slots, quota) - quota;
}

bool dm_owner_may_hold_locked(const struct dm_owner *owner, u32 holds)
{
	unsigned long pages = totalram_pages() / RAM_PER_HOLD_BYTE;

	lockdep_assert_held(&dm_block.lock);
	return owner->holds + holds <= pages * (PAGE_SIZE / HOLD_BYTES) ||
	       uid_eq(owner->uid, GLOBAL_ROOT_UID);
}

void dm_owners_exit(void)
{
	struct dm_owner *owner;
	unsigned long uid;

	xa_for_each(&owners, uid, owner)
		kfree(owner);
	xa_destroy(&owners);
}
