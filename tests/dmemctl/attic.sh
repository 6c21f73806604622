#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2317
# In a guest with a disk: the attic in each view of dmemctl, and in save and reload.
# shellcheck source=tests/dmemctl/dmemctl-guest.sh
. /bin/dmemctl-guest.sh

# leave FILE: a program named job writes to a page and is killed.
leave() {
	hold -f -C job -w precious "$1"
	crash "$pid"
}

has_its_bytes() {
	holds [ "$(head -c 8 "$1")" = precious ]
}

# json_has TEXT ARGUMENT...
json_has() {
	local text=$1
	shift
	dmemctl "$@" --json >stdout
	holds grep -qF "$text" stdout
}

every_view_shows_what_is_set_aside() {
	start_module
	mount_on shm linger=0
	take_snapshot before
	leave shm/log
	follow --count 2
	succeeds collect --dry-run
	shows "Would collect 1 heap"
	succeeds collect
	shows "0 expired, 1 set aside)" "  set-aside \"job\", 4K, *file \"$PWD/shm/log\""
	succeeds list
	shows " RESIDENT ASIDE ATTIC " "$PWD/shm/log * 4K * 0B * 4K * [1-9]*K * set-aside set-aside$NL"
	succeeds list -rn -o PATH,FLAGS -Q 'STATE == "Set aside" && ASIDE == 4K'
	printed "$PWD/shm/log shared,left-behind,abandoned"
	succeeds df
	shows " ASIDE ATTIC$NL" "$NL(total) * 1 * 0B * 4K * 4K * [1-9]*K$NL"
	succeeds status
	shows "Set aside now: * 1 heap, with 4K of memory$NL" "1 set aside, 0 brought back, 0 damaged" \
		"Collected: * 0 heaps" "attic: * /var/lib/dmemory$NL  attic_max_mb: * no limit$NL"
	json_has '"held": 4096,' status
	succeeds history
	shows "${NL}set-aside * job * file * 4K $PWD/shm/log$NL"
	succeeds metrics
	shows "${NL}dmemory_attic_heaps 1$NL" "${NL}dmemory_attic_held_bytes 4096$NL" \
		"${NL}dmemory_attic_bytes [1-9]" 'dmemory_visible_heaps{state="set-aside"} 1'
	succeeds top -n 1
	shows " 1 set-aside$NL"
	exits 1 leaks --arenas
	shows "${NL}job * root * set-aside * 1 " "${NL}1 heap leaked.$NL"
	exits 1 leaks before
	shows "${NL}new * set-aside yes$NL" "${NL}1 heap leaked.$NL"
	# It had leaked before this snapshot, so it is not the next run's fault.
	take_snapshot before
	has_its_bytes shm/log
	succeeds leaks before
	follower_exits 0
	shows " set-aside source=\"job\" * path=\"$PWD/shm/log\"$NL* bring-back source=\"job\" "
	succeeds list -rn -o RESIDENT,ASIDE,STATE,KEPT
	printed "4K 0B abandoned brought-back"
}

every_view_says_why_a_file_stays_in_ram() {
	local why='failed at its latest try, since its folder is missing'
	start_module attic=/nowhere
	mount_on shm linger=3600
	leave shm/log
	follow --count 1
	exits 2 collect --set-aside
	shows "$why"
	follower_exits 0
	shows " attic-failed source=\"job\" cause=no-folder * path=\"$PWD/shm/log\""
	holds mount -o remount,linger=0 shm
	succeeds list
	shows " FAILURE$NL" " abandoned attic-failed no-folder$NL"
	succeeds df
	shows "$why"
	succeeds history
	shows "$why"
	exits 1 leaks
	shows "$why"
	succeeds status
	shows "Failures: * 1 no-folder$NL  Latest try: * failed, since its folder is missing$NL"
	json_has '"failure": "no-folder"' status
	succeeds metrics
	shows 'dmemory_attic_failures_total{cause="no-folder"} 1'
	has_its_bytes shm/log
}

nothing_left_behind_gets_an_all_clear() {
	start_module
	mount_on shm linger=3600
	hold -f -w precious shm/result
	take_snapshot before
	finish "$pid"
	succeeds leaks
	shows "$PWD/shm/result * creator-exited$NL" "1 file may have leaked"
	lacks "No heap leaked"
	exits 1 leaks --strict before
	shows "${NL}left * $PWD/shm/result * no$NL"
	sh -c 'echo >shm/plain'
	exits 2 collect --set-aside "$PWD/shm/plain" "$PWD/shm/result"
	shows "1 set aside"
	says "nobody has mapped it or given it a size"
}

set_aside_count_is() {
	succeeds list -rn -o ID -Q 'STATE == set-aside'
	holds [ "$(wc -l <stdout)" = "$1" ]
}

save_sends_each_back_before_the_next() {
	start_module
	mount_on shm linger=3600
	hold -e -c 65536 -w precious -H parcel sender
	finish "$pid"
	leave shm/1
	leave shm/2
	succeeds collect --set-aside
	set_aside_count_is 3
	follow --json --timeout 10min
	succeeds save saved.tar
	set_aside_count_is 3
	kill "$follower"
	follower_exits 0
	holds [ "$(sed -n 's/^{"event":"\(bring-back\|set-aside\)".*/\1/p' followed | xargs)" = \
		'bring-back set-aside bring-back set-aside bring-back set-aside' ]
	rm shm/1 shm/2
	succeeds rm parcel
	succeeds restore saved.tar
	has_its_bytes shm/1
	has_its_bytes shm/2
	succeeds get parcel
	printed precious
}

a_heap_that_waits_for_its_patron() {
	start_module
	hold -e -c 65536 -w precious -P segment job
	finish "$pid"
	succeeds list
	shows " HOLDERS PATRON STORE " "segment root * 1 elastic "
	json_has '"patron": 1' list
	succeeds collect --set-aside --filter 'PATRON == 1'
	shows "1 set aside"
	succeeds get segment
	printed precious
	hold -e -c 65536 -P untouched job
	finish "$pid"
	succeeds collect --set-aside untouched
	shows "1 set aside"
}

load_and_reload_know_the_attic() {
	mkdir -p '/var/lib/dmemory/two words'
	succeeds load --file /dmemory.ko 'attic=/var/lib/dmemory/two words' attic_max_mb=1G
	hold -e -c 65536 -w precious -H parcel sender
	finish "$pid"
	succeeds collect --set-aside
	set_aside_count_is 1
	succeeds reload --file /dmemory.ko size_mb=8
	parameter_is attic '/var/lib/dmemory/two words'
	parameter_is attic_max_mb 1024
	succeeds get parcel
	printed precious
	exits 0 unload --force
	succeeds load --file /dmemory.ko
	succeeds reload --file /dmemory.ko
	succeeds status
	shows "attic_max_mb: * no limit$NL"
	succeeds help load
	shows " attic=" " attic_max_mb="
}

run_cases dmemctl every_view_shows_what_is_set_aside every_view_says_why_a_file_stays_in_ram \
	nothing_left_behind_gets_an_all_clear save_sends_each_back_before_the_next \
	a_heap_that_waits_for_its_patron load_and_reload_know_the_attic
