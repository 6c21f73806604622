// SPDX-License-Identifier: MIT
/* The fuzzer's calls on extended attributes, ACLs, inode flags and file handles. */
#include "../fs/attributes.h"
#include "fuzz.h"

long do_xattr(void)
{
	const char *path = pick_path();
	const char *name = PICK(const char *, "user.a", "user.a", "user.b", "user.", "trusted.a",
				"security.a", "security.capability", ACCESS_ACL, DEFAULT_ACL, "a");
	size_t size = PICK(size_t, 0, 1, 100, 1000, PAGE, 65536, 65537);

	switch (next_pick() % 7) {
	case 0:
		return lgetxattr(path, name, scratch, size);
	case 1:
		return llistxattr(path, (char *)scratch, size);
	case 2:
		return lremovexattr(path, name);
	case 3:
		return fsetxattr(pick_fd(), name, scratch, size, 0);
	default:
		return lsetxattr(path, name, scratch, size,
				 PICK(int, 0, 0, XATTR_CREATE, XATTR_REPLACE));
	}
}

long do_acl(void)
{
	const char *path = pick_path(), *kind = PICK(const char *, ACCESS_ACL, DEFAULT_ACL);
	u32 users = PICK(u32, 0, 1, 2, 200, ACL_USERS_MAX);

	return set_acl(path, kind, users, PICK(__u16, 7, 7, 4, 0));
}

long do_flags(void)
{
	int flags = PICK(int, 0, 0, FS_APPEND_FL, FS_IMMUTABLE_FL, FS_NODUMP_FL | FS_NOATIME_FL,
			 -1);
	int fd = pick_fd();

	return ioctl(fd, PICK(unsigned long, FS_IOC_SETFLAGS, FS_IOC_GETFLAGS), &flags);
}

/* The handle is kept between calls, so that it may outlive its file. */
long do_handle(void)
{
	static union {
		struct file_handle handle;
		u8 room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} kept;
	int mount_id, fd;

	if (next_pick() % 2) {
		kept.handle.handle_bytes = PICK(u32, MAX_HANDLE_SZ, MAX_HANDLE_SZ, 4);
		return name_to_handle_at(AT_FDCWD, pick_path(), &kept.handle, &mount_id, 0);
	}
	fd = pick_fd();
	keep_fd(open_by_handle_at(fd, &kept.handle, PICK(int, O_RDWR, O_PATH) | O_NONBLOCK));
	return 0;
}
