#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: legs.sh PROGRESS BOOT-COMMAND... -- FILE...
#
# Runs legs of $LEG kills, each in a guest of its own, until there were $KILLS
# or $MINUTES have passed. Leg n has the seed $SEED + n. The file PROGRESS has a
# line for each leg that passed, so the next run goes on from there. A failed leg
# names the make target in $REPLAY.
set -euo pipefail
progress=$1 boot=()
shift
while [ "$1" != -- ]; do
	boot+=("$1")
	shift
done
shift
touch "$progress"

kills_done() {
	awk '{ kills += $2 } END { print kills + 0 }' "$progress"
}

while (($(kills_done) < KILLS && (!MINUTES || SECONDS < MINUTES * 60))); do
	leg_seed=$((SEED + $(wc -l <"$progress")))
	if ! "${boot[@]}" "SEED=$leg_seed KILLS=$LEG REPLAY='$REPLAY' run-tests soak" "$@"; then
		echo "not ok - the leg with seed $leg_seed, after $(kills_done) kills; make soak runs it again"
		exit 1
	fi
	echo "$leg_seed $LEG" >>"$progress"
	echo "# $(kills_done) of $KILLS kills"
done
echo "ok - $(kills_done) of $KILLS kills; the progress is in $progress"
