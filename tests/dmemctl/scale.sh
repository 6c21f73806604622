#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2317
# In a guest whose clock counts instructions: 16,000 heaps, and 200,000 files.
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
	printed "$ALL_CLEAR"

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

# within MIB ARGUMENT...: dmemctl never has more than that resident.
within() {
	local most=$1 kib
	shift
	ran="dmemctl $*"
	segment-user peak dmemctl "$@" >listing 2>usage || [ $? = 1 ] || wrong "it failed"
	kib=$(tail -n 1 usage)
	echo "# dmemctl $*: $((kib / 1024)) MiB"
	holds [ "$kib" -le $((most * 1024)) ]
}

# small_enough [--machine]
small_enough() {
	within 32 df "$@"
	holds grep -q '^(total) *200000 ' listing
	within 32 metrics "$@"
	within 128 list "$@"
	lines_are 200001
	# Each page of the table has the same widths.
	holds [ "$(awk 'NR > 1 { print index($0, " root ") }' listing | sort -u | wc -l)" = 1 ]
	within 128 list --json "$@"
	within 128 leaks --age 0 "$@"
	holds [ "$(wc -l <listing)" -gt 200000 ]
}

many_files_of_the_module() {
	start_module
	mount_on shm
	holds segment-user many shm/a-segment-of-some-job- 200000
	small_enough
	within 128 snapshot
	mv listing before
	within 128 leaks before
	within 128 leaks before before
	holds [ "$(cat listing)" = "$ALL_CLEAR" ]
}

many_files_of_the_machine() {
	holds segment-user many /dev/shm/a-segment-of-some-job- 200000
	small_enough --machine
}

run_cases dmemctl sixteen_thousand_heaps many_files_of_the_module many_files_of_the_machine
