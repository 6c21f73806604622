#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: stages.sh STAGE...
#
# Runs each STAGE, a make target with its variables joined by commas
# (check-guest,KERNEL=6.1), and counts the "ok" and "not ok" lines that they
# print. A stage that fails without such a line counts as one failure.
set -uo pipefail
results=$(mktemp) output=$(mktemp)
trap 'rm -f "$results" "$output"' EXIT

for stage; do
	IFS=, read -ra arguments <<<"$stage"
	echo "== ${arguments[*]}"
	started=$SECONDS
	if ! make -s --no-print-directory WERROR=1 "${arguments[@]}" 2>&1 | tee "$output"; then
		grep -v '# SKIP' "$output" | grep -q '^not ok' ||
			echo "not ok - ${arguments[*]}" | tee -a "$output"
	fi
	echo "== ${arguments[*]}: $((SECONDS - started)) s"
	cat "$output" >>"$results"
done

"$(dirname "$0")/tally.sh" <"$results"
