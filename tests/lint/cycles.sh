#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: cycles.sh ROOT [FOLDER...]
#
# Fails if the C files under ROOT include each other in a circle, or if their
# folders do; x.c and x.h count as one. Of the FOLDERs, each may use only those
# named after it.
set -euo pipefail
root=$1
shift
cd "$root"

# A line "USER USED" for each include that stays under ROOT, without .c and .h.
uses() {
	local file header found
	grep -rE --include='*.[ch]' '^\s*#\s*include\s*["<]' | sed -E 's/:[^"<]*["<]([^">]*).*/ \1/' |
		while read -r file header; do
			for found in "$(dirname "$file")/$header" "$header"; do
				[ -e "$found" ] || continue
				echo "${file%.?} $(realpath -s --relative-to=. "${found%.?}")"
				break
			done
		done
}

# in_order WHAT: fails if the pairs on standard input have a loop, which tsort prints.
in_order() {
	tsort >/dev/null || { echo "$root: $1" >&2 && return 1; }
}

# A file outside the folders, such as main.c, counts as a folder of its own.
folder_uses() {
	sed -E 's|/[^ ]*||g' <<<"$pairs"
	while [ $# -gt 1 ]; do
		echo "$1 $2"
		shift
	done
}

pairs=$(uses)
in_order "these files include each other" <<<"$pairs"
folder_uses "$@" | in_order "these folders use each other${1:+, or break the order $*}"
