#!/bin/bash
# SPDX-License-Identifier: MIT
# Prints the path of promtool. Its package is only unpacked: installing it would start a server.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tests/vm/cache.sh
. "$(dirname "$(readlink -f "$0")")/../vm/cache.sh"

fetch() {
	use_archive amd64 bookworm
	unpack prometheus
	mv "$dir/root/usr/bin/promtool" "$dir"
	rm -r "$dir/root"
}

folder=$(cached promtool fetch)
echo "$folder/promtool"
