# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced, on the host and in guests: reporting tests.

failed=0

# check NAME COMMAND...: one test, which any failing step of COMMAND fails.
# Sets $status; testing the call itself would switch "set -e" off inside it.
check() {
	local log
	log=$(mktemp)
	set +e
	(
		# The trace must not count as what a command printed.
		exec 8>&2
		BASH_XTRACEFD=8
		set -ex
		"${@:2}"
	) >"$log" 2>&1 </dev/null
	status=$?
	set -e
	if [ $status = 0 ]; then
		echo "ok - $1"
	else
		echo "not ok - $1"
		tail -n 40 "$log" | sed 's/^/# /'
		failed=1
	fi
	rm "$log"
}

# require NAME COMMAND...: a test that the following ones build on.
require() {
	check "$@"
	[ $status = 0 ] || exit 1
}

all_passed() {
	[ $failed = 0 ]
}

# says TEXT COMMAND...: COMMAND succeeds and prints TEXT.
says() {
	local output
	output=$("${@:2}" 2>&1)
	grep -F -- "$1" <<<"$output"
}

# refuses TEXT COMMAND...: COMMAND fails and prints TEXT.
refuses() {
	local output
	if output=$("${@:2}" 2>&1); then
		return 1
	fi
	grep -F -- "$1" <<<"$output"
}

# prints_nothing COMMAND...: whatever its status.
prints_nothing() {
	if { "$@" || true; } 2>&1 | grep .; then
		return 1
	fi
}
