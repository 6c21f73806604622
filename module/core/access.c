// SPDX-License-Identifier: GPL-2.0-only
/* Who may open a heap, and who may see it. */
#include <linux/bsearch.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/user_namespace.h>

#include "core/access.h"

static int compare_gids(const void *a, const void *b)
{
	kgid_t left = *(const kgid_t *)a, right = *(const kgid_t *)b;

	return gid_gt(left, right) - gid_lt(left, right);
}

/* in_group_p() knows only the caller, and a watch is not the one who causes its events. */
static bool is_in_group(const struct cred *cred, kgid_t gid)
{
	const struct group_info *groups = cred->group_info;

	return gid_eq(cred->fsgid, gid) ||
	       bsearch(&gid, groups->gid, groups->ngroups, sizeof(gid), compare_gids);
}

bool dm_access_allows(const struct dm_access *access, const struct cred *cred, int mask)
{
	umode_t mode = access->mode;

	if (uid_eq(access->uid, cred->fsuid))
		mode >>= 6;
	else if (is_in_group(cred, access->gid))
		mode >>= 3;
	return !(mask & ~mode);
}

bool dm_access_shows(const struct dm_access *access, const struct cred *cred)
{
	return uid_eq(access->uid, cred->fsuid) || dm_access_allows(access, cred, MAY_READ);
}

bool dm_access_sees_all(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}
