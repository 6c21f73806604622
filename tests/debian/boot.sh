#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: boot.sh [-k KERNEL] [-t SECONDS] [-m MIB] [-l] [-s BOOTS] COMMAND FILE...
#
# Boots a throw-away copy of the Debian system of image.sh, and runs the bash
# COMMAND in it as root. The FILEs, which may be folders, go to /srv: that is the
# working directory, and where programs and libraries are looked for first.
# modprobe finds a dmemory.ko among them. Exits 0 only if COMMAND did, in time,
# the module then unloaded, and the kernel reported nothing.
#
#   -k  6.1 or 6.12: the other kernels cannot read the disk
#   -l  the disk with the large programs
#   -s  boot so many times, under systemd; COMMAND finds the number in $BOOT. Between
#       boots systemd shuts down in order, and must leave the disk clean
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tests/install/system.sh
. "$here/../install/system.sh"

kernel=6.12 seconds=900 memory=1024 boots=1 disk=() init=/srv/init
idle_daemons=$(printf 'systemd.mask=%s.service ' postgresql docker containerd podman{,-restart,-auto-update})
while getopts k:t:m:ls: option; do
	case $option in
	k) kernel=$OPTARG ;;
	t) seconds=$OPTARG ;;
	m) memory=$OPTARG ;;
	l) disk=(large) ;;
	s) boots=$OPTARG init=/sbin/init ;;
	*) exit 2 ;;
	esac
done
command=${!OPTIND}
shift "$OPTIND"
kernel_folder=$("$here/../vm/kernel.sh" "$kernel")
image=$("$here/image.sh" "${disk[@]}")

work=$(mktemp -d -p /var/tmp dmemory.XXXXXX)
trap 'rm -rf "$work"' EXIT
cp --reflink=auto "$image" "$work/disk"
mkdir "$work/srv"
cp -r "$@" "$here"/{init,unpack} "$kernel_folder/drivers" "$work/srv/"
printf '%s\n' "$command" >"$work/srv/command"
tar -C "$work" -cf "$work/files" --owner=0 --group=0 --mode=a+rX srv
/sbin/debugfs -w -R "write $work/files files.tar" "$work/disk" >/dev/null 2>&1

for boot in $(seq "$boots"); do
	in_order=
	[ "$boot" = "$boots" ] || in_order=systemd.run_success_action=reboot
	boot_disk "$seconds" "$memory" "$kernel_folder/vmlinuz" "devtmpfs.mount=1 \
		$(under_systemd /srv/init) $in_order $idle_daemons systemd.setenv=BOOT=$boot" \
		"tar -xmf files.tar && exec /srv/unpack $init"
	if [ -n "$in_order" ] && ! /sbin/dumpe2fs -h "$work/disk" 2>&1 | grep 'state: *clean$' >/dev/null; then
		echo "not ok - the shutdown after boot $boot leaves the disk clean"
		tail -n 40 "$work/console" | sed 's/^/# /'
		exit 1
	fi
done
