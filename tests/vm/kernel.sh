#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: kernel.sh 6.1|6.12|6.12-rt|debug|arm64
#
# Puts a guest kernel into the cache and prints its folder, which holds
# "vmlinuz" and "build" (a KDIR).
set -euo pipefail
shopt -s inherit_errexit
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tests/vm/cache.sh
. "$here/cache.sh"

# unpack_headers META_PACKAGE: sets $headers and $kbuild to the packages behind it.
unpack_headers() {
	headers=$(depends "$1" '^linux-headers-')
	kbuild=$(depends "$headers" '^linux-kbuild-')
	unpack "$headers" "$(depends "$headers" '^linux-headers-.*-common')"
	sed -i "s|/usr/src/|$dir/root/usr/src/|g" "$dir/root/usr/src/$headers/Makefile"
	ln -s "root/usr/src/$headers" "$dir/build"
}

debian_kernel() {
	use_archive amd64 bookworm bookworm-security
	unpack_headers "linux-headers-$1"
	unpack "$kbuild" "${headers/headers/image}"
	mv "$dir"/root/boot/vmlinuz-* "$dir/vmlinuz"
	rm -rf "$dir"/root/{,usr/}lib/modules
}

# For compiling only: arm64 headers with the host's kbuild programs.
arm64_headers() {
	use_archive arm64 bookworm bookworm-security
	unpack_headers linux-headers-6.12-cloud-arm64
	use_archive amd64 bookworm bookworm-security
	unpack "$kbuild"
}

check_config() {
	local line
	while read -r line; do
		case $line in
		CONFIG_*=n) ! grep -q "^${line%=n}=" "$dir/build/.config" ;;
		CONFIG_*) grep -qxF "$line" "$dir/build/.config" ;;
		esac || { echo "kernel.sh: this kernel does not take $line" >&2 && exit 1; }
	done <"$here/debug-kernel.config"
}

debug_kernel() {
	# The caller's make variables are not meant for the kernel's own build.
	unset MAKEFLAGS MAKELEVEL MFLAGS CC CFLAGS LDFLAGS
	use_archive amd64 "${DEBUG_KERNEL_SUITE:-trixie-backports}"
	unpack "$(depends linux-source '^linux-source-')"
	mkdir "$dir/build"
	tar -C "$dir/build" --strip-components=1 -xf "$dir"/root/usr/src/linux-source-*.tar.xz
	rm -r "$dir/root"
	cd "$dir/build"
	make -s tinyconfig
	scripts/kconfig/merge_config.sh -m .config "$here/debug-kernel.config" >/dev/null
	make -s olddefconfig
	check_config
	echo "Building Linux $(make -s kernelversion); this takes about ten minutes, once."
	make -s -j"$(nproc)" bzImage modules
	cp arch/x86/boot/bzImage "$dir/vmlinuz"
}

case ${1:-} in
6.1) cached "$1" debian_kernel cloud-amd64 ;;
6.12) cached "$1" debian_kernel 6.12-cloud-amd64 ;;
6.12-rt) cached "$1" debian_kernel 6.12-rt-amd64 ;;
debug) cached "debug-$(sha256sum <"$here/debug-kernel.config" | cut -c1-12)" debug_kernel ;;
arm64) cached "$1" arm64_headers ;;
*) echo "Unknown kernel '${1:-}': use 6.1, 6.12, 6.12-rt or debug." >&2 && exit 2 ;;
esac
