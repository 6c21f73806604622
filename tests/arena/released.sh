#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: released.sh OUTPUT.o COMPILER...
#
# Builds the arena of release 0.1 from git's history, with the tests' worker, as
# one object whose symbols start with released_. Without history it is empty.
set -euo pipefail
RELEASE=b433f59
output=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! git cat-file -e "$RELEASE^{commit}" 2>/dev/null; then
	"$@" -c -x c /dev/null -o "$output"
	exit
fi
git archive "$RELEASE" uapi userlib | tar -x -C "$work"
rm "$work/userlib/arena/heap.c"
"$@" -O1 -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I"$work"/{uapi,userlib,userlib/arena} \
	-r -nostdlib -o "$work/all.o" "$work"/userlib/arena/*.c tests/arena/worker.c
nm -g --defined-only "$work/all.o" | awk '{ print $3, "released_" $3 }' >"$work/names"
objcopy --redefine-syms="$work/names" "$work/all.o" "$output"
