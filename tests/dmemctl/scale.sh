#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2317
# In a guest whose clock counts instructions: 16,000 heaps.
# shellcheck source=tests/dmemctl/dmemctl-guest.sh
. /bin/dmemctl-guest.sh

# cost ARGUMENT...: sets $cost to what dmemctl takes, in tens of millions of instructions.
cost() {
	local start end
	read -r start _ </proc/uptime
	dmemctl "$@" >listing || wrong "dmemctl $* failed"
	read -r end _ </proc/uptime
	cost=$((${end%.*}${end#*.} - ${start%.*}${start#*.}))
}

lines_are() {
	holds [ "$(wc -l <listing)" = "$1" ]
}

grows_in_proportion() {
	local small=$1
	shift
	cost "$@"
	echo "# dmemctl $*: ${small}0 million instructions for 4,000 heaps, ${cost}0 for 16,000"
	holds [ "$cost" -le $((small * 9 / 2)) ]
}

sixteen_thousand_heaps() {
	local few table lines
	start_module size_mb=4096
	succeeds snapshot
	mv stdout before
	hold -n 4000 -c 1 few
	few=$pid
	cost list
	table=$cost
	cost snapshot
	lines=$cost
	hold -n 12000 -c 1 many
	grows_in_proportion "$table" list
	lines_are 16001
	grows_in_proportion "$lines" snapshot
	lines_are 16001
	mv listing after
	succeeds leaks after after
	printed "No heap leaked."

	# A listing that nobody reads to its end is in no other caller's way.
	mkfifo stalled
	dmemctl list >stalled &
	exec 3<stalled
	read -r _ <&3
	succeeds put name
	succeeds rm name
	exec 3<&-
	holds wait $!

	succeeds map
	holds [ "$(wc -l <stdout)" -lt 10 ]
	crash "$few"
	crash "$pid"
	succeeds collect
	shows "Collected 16000 heaps" "and 14976 more"
	exits 1 leaks before
	shows "LHGC took 14976 heaps more" "${NL}16000 heaps leaked."
}

run_cases dmemctl sixteen_thousand_heaps
