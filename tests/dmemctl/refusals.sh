#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2317
# In the guest: the kernel refuses the module. The order matters, as nothing can be undone.
# shellcheck source=tests/dmemctl/dmemctl-guest.sh
. /bin/dmemctl-guest.sh

load_for_another_kernel() {
	fails "not built for this kernel (but for 6." load --file /foreign.ko
	says "linux-headers-$(uname -r)"
}

load_under_lockdown() {
	holds mount -t securityfs securityfs /sys/kernel/security
	echo integrity >/sys/kernel/security/lockdown
	fails "refused its signature" load --file /dmemory.ko
	umount /sys/kernel/security
}

load_under_secure_boot() {
	echo 1 >/sys/module/module/parameters/sig_enforce
	fails "refused its signature" load --file /dmemory.ko
	says "mokutil --import"
}

load_when_modules_are_disabled() {
	echo 1 >/proc/sys/kernel/modules_disabled
	fails "kernel.modules_disabled" load --file /dmemory.ko
}

run_cases dmemctl load_for_another_kernel load_under_lockdown load_under_secure_boot \
	load_when_modules_are_disabled
