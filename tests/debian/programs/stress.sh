#!/bin/bash
# SPDX-License-Identifier: MIT
# stress-ng's stressors of files, shared memory and mappings, with their own checks.
# Those of extended attributes and inode flags are left out: the mount has neither.
# shellcheck source=tests/debian/side.sh
. /srv/side.sh

stressors=(
	access chdir chmod chown copy-file dentry dir dirdeep dirmany dnotify fallocate fcntl
	file-ioctl filename flock fpunch fsize hdd inotify iomix lease link locka lockf lockofd
	mknod open readahead rename revio seek sendfile symlink sync-file touch utime
	dev-shm shm
	fault madvise mmap msync msyncmany rmap
)
options=(
	--verify --temp-path /dev/shm --mmap-file --mmap-mprotect --chdir-dirs 64
	--{fallocate,hdd,iomix,mmap,msync,readahead,revio,shm,sync-file}-bytes=8m
	--copy-file-bytes=128m --seek-size=8m --shm-objs=4 --dentries=256
)
seconds=1
[ "$SCALE" != full ] || seconds=10

# stress-ng ends with 2 if a check failed, and with 3 if it lacked a resource.
# With CAP_SYS_ADMIN it would poison pages of memory, and die of that on tmpfs too.
stress() {
	local status=0
	setpriv --bounding-set -sys_admin stress-ng "${options[@]}" --seed "$SEED" \
		--timeout $seconds "--$1" 2 || status=$?
	result "$1 ends with $status"
	[ $status = 0 ]
}

mount_shm
for stressor in "${stressors[@]}"; do
	check "stress-ng on $side: $stressor" stress "$stressor"
	find /dev/shm -mindepth 1 -delete
done
all_passed
