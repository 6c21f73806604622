#!/bin/bash
# SPDX-License-Identifier: MIT
# Prints the path of a 32-bit libcmocka, which a 64-bit host has no package for.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/vm/cache.sh
. "$(dirname "$(readlink -f "$0")")/cache.sh"

fetch() {
	use_archive i386 bookworm
	unpack libcmocka0
}

folder=$(cached cmocka-i386 fetch)
echo "$folder/root/usr/lib/i386-linux-gnu/libcmocka.so.0"
