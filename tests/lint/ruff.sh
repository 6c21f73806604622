#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: ruff.sh ARGUMENT...
#
# Runs ruff, which no stable Debian has. It comes from sid, with the C library that it needs.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/vm/cache.sh
. "$(dirname "$(readlink -f "$0")")/../vm/cache.sh"

fetch() {
	use_archive amd64 sid
	unpack ruff libc6 libgcc-s1
}

root=$(cached ruff fetch)/root
libraries=$root/usr/lib/x86_64-linux-gnu
RUFF_NO_CACHE=true exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" \
	"$root/usr/bin/ruff" "$@"
