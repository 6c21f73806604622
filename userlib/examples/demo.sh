#!/bin/sh
# SPDX-License-Identifier: MIT
# What `make demo` runs in the guest.
set -e

show() {
	printf '\n$ %s\n' "$1"
	sh -c "$1" >/tmp/shown
	cat /tmp/shown
}

echo "Linux $(uname -r) in QEMU"
show 'insmod /dmemory.ko size_mb=1 scan_ms=200 idle_scans=2'
show tour
show 'sleep 1; cat /sys/kernel/debug/dmemory/dump'
rmmod dmemory

printf '\n4. Named heaps, in a block of the usual size, and what an operator sees.\n'
show 'insmod /dmemory.ko'
show "echo 'colour = blue' | dmemctl put settings"
show 'echo 100000 | cache'
show 'echo 100000 | cache'
show 'frames produce 1000 &'
until dmemctl list | grep -q 'frames.*frames.*frames'; do sleep 0.1; done
show 'dmemctl list'
show 'dmemctl map'
