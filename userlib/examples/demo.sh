#!/bin/sh
# SPDX-License-Identifier: MIT
# What `make demo` runs in the guest.
set -e

show() {
	printf '\n$ %s\n' "$1"
	sh -c "$1" >/tmp/shown
	cat /tmp/shown
}

# In a process group of its own, as an interactive shell would start it.
start_and_kill_render() {
	printf '\n$ render &\n'
	mkfifo /tmp/ready
	setsid render >/tmp/ready &
	head -n 1 /tmp/ready
	rm /tmp/ready
	show "kill -9 $!"
	wait $! 2>/dev/null || true
}

echo "Linux $(uname -r) in QEMU"
umount /dev/shm
printf '\nA program that knows nothing of dmemory is killed, first on tmpfs.\n'
show 'mount -t tmpfs -o size=64m tmpfs /dev/shm'
start_and_kill_render
show 'df -h /dev/shm'
show 'render 2>&1 || true'
umount /dev/shm

printf '\nThe same program, with dmemory as /dev/shm.\n'
show 'insmod /dmemory.ko scan_ms=200'
show 'mount -t dmemory -o size=64m,linger=1 dmemory /dev/shm'
start_and_kill_render
while [ -e /dev/shm/picture ]; do sleep 0.1; done
printf '\n(a second later)\n'
show 'df -h /dev/shm'
show 'dmesg | tail -n 1'
umount /dev/shm
rmmod dmemory

printf '\nPrograms that use the library get more.\n'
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
