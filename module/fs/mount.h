/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DMEMORY_FS_MOUNT_H
#define DMEMORY_FS_MOUNT_H

#include <linux/fs.h>
#include <linux/mutex.h>

#define DM_KEEP_MAX 32

enum dm_collect {
	DM_COLLECT_KILLED,
	DM_COLLECT_EXITED,
	DM_COLLECT_NEVER,
};

/**
 * struct dm_options - a mount's options, but for those of its root and its patterns
 * @pages: size=; 0 for no limit of its own
 * @inodes: nr_inodes=; likewise
 * @linger_s: linger=
 * @collect: collect=
 * @noreserve: sizes are not reserved, and pages are charged as they come
 * @small_pages: huge=never
 * @inode64: inode numbers do not wrap at 32 bits
 */
struct dm_options {
	u64 pages;
	u64 inodes;
	u32 linger_s;
	enum dm_collect collect;
	bool noreserve;
	bool small_pages;
	bool inode64;
};

struct dm_patterns {
	char *globs[DM_KEEP_MAX];
	u32 count;
};

/**
 * struct dm_mount - a superblock's own part
 * @options: under dm_lock(), like the next three
 * @pages: what its files have reserved, or taken without reserving
 * @inodes: its inodes and further links
 * @last_inode: the latest inode number
 * @keep_lock: guards @keep; no other lock is taken under it
 * @keep: keep=
 */
struct dm_mount {
	struct dm_options options;
	u64 pages;
	u64 inodes;
	u64 last_inode;
	struct mutex keep_lock; /* see above */
	struct dm_patterns keep;
};

static inline struct dm_mount *dm_mount_of(const struct super_block *sb)
{
	return sb->s_fs_info;
}

#endif
