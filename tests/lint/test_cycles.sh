#!/bin/bash
# SPDX-License-Identifier: MIT
# Shows that cycles.sh passes a tree in order, and fails each kind of disorder.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tests/install/rig.sh
. "$here/../install/rig.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# with FILE HEADER [FOLDER...]: checks a tree that is in order until FILE includes HEADER.
with() {
	local tree
	tree=$(mktemp -d -p "$work")
	mkdir "$tree"/{top,middle,bottom}
	touch "$tree"/{compat,top/{door,other},middle/store,bottom/{heap,name}}.h
	echo '#include "top/door.h"' >"$tree/main.c"
	printf '#include %s\n' '"door.h"' '"bottom/heap.h"' '<stdio.h>' >"$tree/top/door.c"
	printf '#include %s\n' '"name.h"' '"compat.h"' >"$tree/bottom/heap.c"
	echo "#include \"$2\"" >>"$tree/$1"
	"$here/cycles.sh" "$tree" "${@:3}"
}

check "cycles.sh passes a tree in order" with middle/store.c bottom/name.h top middle bottom
check "cycles.sh fails two files that include each other" \
	refuses 'files include each other' with bottom/name.c heap.h
check "cycles.sh follows a path with .." \
	refuses 'files include each other' with bottom/name.h ../top/door.h
check "cycles.sh fails two folders that use each other" \
	refuses 'folders use each other' with bottom/name.c top/other.h
check "cycles.sh fails a folder that uses one above it" \
	refuses 'break the order' with middle/store.c top/other.h top middle bottom
all_passed
