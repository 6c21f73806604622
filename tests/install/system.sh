# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: a throw-away copy of the Debian system of root.sh, to enter and to boot.

# Neither this script nor any that it runs is able to load a module into the host's kernel.
confine() {
	[ -z "${CONFINED:-}" ] || return 0
	local as_root=()
	[ "$(id -u)" = 0 ] || as_root=(sudo -H "--preserve-env=DEBIAN_MIRROR,DEBIAN_KEYRING")
	exec "${as_root[@]}" env CONFINED=1 unshare --mount \
		setpriv --bounding-set -sys_module --inh-caps -sys_module "$@"
}

# copy_system [PACKAGE...]: sets $root.
copy_system() {
	local cached
	cached=$("$(dirname "${BASH_SOURCE[0]}")/root.sh" "$@")
	# /tmp is often too small for it, or mounted nodev.
	work=$(mktemp -d -p /var/tmp dmemory.XXXXXX)
	trap 'rm -rf --one-file-system "$work"' EXIT
	root=$work/root
	cp -a --reflink=auto "$cached" "$root"
}

# inside FOLDER COMMAND...: runs it as root in the system, which has no network.
inside() {
	timeout -k 5 900 unshare --mount --pid --net --ipc --uts --kill-child \
		--mount-proc="$root/proc" chroot "$root" env -i -C "$1" HOME=/srv LC_ALL=C.UTF-8 \
		PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "${@:2}"
}

as_alice() {
	inside "$1" setpriv --reuid alice --regid alice --clear-groups "${@:2}"
}

# under_systemd COMMAND: kernel parameters that have systemd run COMMAND, and then reboot.
under_systemd() {
	echo systemd.unit=multi-user.target systemd.mask=getty.target \
		systemd.wants=kernel-command-line.service "systemd.run=\"$1\"" \
		systemd.run_{success,failure}_action=reboot-immediate
}

# boot_disk SECONDS MIB VMLINUZ PARAMETERS [INIT]: boots from $work/disk. The first process
# runs the shell command INIT, or else systemd.
# Prints what the guest writes to /dev/ttyS1, whose last line must be "passed".
# Without norandmaps, QEMU would translate each program's code anew at every start.
# The second processor starts only after the kernel has booted; ../vm/boot.sh says why.
boot_disk() {
	local machine=(-accel tcg)
	local start_second="mount -nt sysfs sysfs /sys && \
		echo 1 >/sys/devices/system/cpu/cpu1/online && umount -n /sys"
	[ "${KVM:-}" != 1 ] || machine=(-accel kvm)
	if ! timeout --foreground -k 5 "$1" qemu-system-x86_64 "${machine[@]}" \
		-cpu max,-erms,-fsrm,-la57 -smp 2 -m "$2" -nic none -nodefaults -display none \
		-no-reboot -kernel "$3" \
		-drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe" \
		-device nvme,drive=disk,serial=root \
		-append "root=/dev/nvme0n1 rootwait rw console=ttyS0 panic=-1 oops=panic \
			panic_on_warn=1 no_timer_check norandmaps quiet maxcpus=1 noreplace-smp $4 \
			init=/bin/sh -- -c \"$start_second && ${5:-exec /sbin/init}\"" \
		-serial "file:$work/console" -serial stdio </dev/null |
		tee "$work/output" | sed -u '/^passed$/d' ||
		[ "$(tail -n 1 "$work/output")" != passed ]; then
		tail -n 100 "$work/console" | sed 's/^/# /'
		return 1
	fi
}

# boot KERNEL COMMAND [SECONDS]: boots a copy of the system, and has systemd run COMMAND.
boot() {
	rm -f "$work/disk"
	mke2fs -q -t ext4 -O ^has_journal -d "$root" "$work/disk" 3G >/dev/null
	boot_disk "${3:-900}" 1024 "$root/boot/vmlinuz-$1" "$(under_systemd "$2")"
}
