#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: check.sh MODULE
#
# Each planted bug must fail a run on the debug kernel, and for its own reason.
set -uo pipefail
failed=0

# expect_failure NAME EVIDENCE BOOT-ARGUMENT...
expect_failure() {
	local output
	if ! output=$(tests/vm/boot.sh -m 512 "${@:3}" 2>&1) && grep -q "$2" <<<"$output"; then
		echo "ok - the rig catches $1"
	else
		printf '%s\nnot ok - the rig catches %s\n' "$output" "$1"
		failed=1
	fi
}

plant() {
	expect_failure "a planted $1" "$2" -k debug "insmod /planted.ko bug=$1 && rmmod planted" "$module"
}

module=$1
plant use-after-free 'KASAN: slab-use-after-free'
plant inversion 'circular locking dependency'
plant leak 'unreferenced object'
plant warning 'WARNING:.*planted'
expect_failure "a hang" 'timed out' -t 10 'sleep 1000'
exit $failed
