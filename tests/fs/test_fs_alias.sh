#!/bin/sh
# SPDX-License-Identifier: MIT
# Mounting loads the module, which modprobe finds by its alias.
name=mounting_loads_the_module_by_its_alias
# shellcheck disable=SC2254 # It is a pattern.
case $name in ${TEST_FILTER:-*}) ;; *) exit 0 ;; esac

modules=/lib/modules/$(uname -r)
trap 'rm -rf /lib/modules /sbin/modprobe /tmp/alias' EXIT
mkdir -p "$modules" /sbin /tmp/alias
cp /dmemory.ko "$modules/"
ln -s /bin/modprobe /sbin/modprobe
depmod
if [ ! -d /sys/module/dmemory ] && mount -t dmemory dmemory /tmp/alias && umount /tmp/alias &&
	rmmod dmemory; then
	echo "ok - $name"
else
	echo "not ok - $name"
	exit 1
fi
