#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash disable=SC2317
# dmemctl snapshot, leaks and events.
# shellcheck source=tests/dmemctl/dmemctl-guest.sh
. /bin/dmemctl-guest.sh

leaks_by_source() {
	start_module
	hold -s name shared
	succeeds leaks
	printed "No heap leaked."
	hold -n 3 -w ab parser
	user=alice hold "$ODD"
	age_heaps
	exits 1 leaks
	shows "${NL}parser * root  idle      3     768K   6B " "alice idle      1 * $pid$NL" \
		"${NL}4 heaps leaked.$NL"
	shows_text "$ODD_SHOWN"
}

a_clean_run_leaks_nothing() {
	local user=alice old
	start_module
	hold old
	old=$pid
	hold earlier
	crash "$pid"
	take_snapshot before
	finish "$old"
	succeeds put brief --linger 1ms
	succeeds put timed --linger 1h
	user=bob hold -s public theirs
	user=bob hold crashed
	crash "$pid"
	user='' succeeds collect
	succeeds leaks before
	shows "new *timed *lingering no$NL" "new *theirs *bob *live * no$NL" \
		"taken *earlier *orphan * no$NL" "gone *old *live * no$NL" "No heap leaked."
	lacks crashed
	lacks brief
}

a_run_that_leaks() {
	local held
	start_module
	hold held
	held=$pid
	take_snapshot before
	hold "$ODD"
	crash "$pid"
	user=alice hold theirs
	crash "$pid"
	succeeds collect
	crash "$held"
	succeeds put forgotten
	take_snapshot after
	succeeds collect
	exits 1 leaks before after
	shows "${NL}orphaned *held *orphan * yes$NL" "${NL}new *forgotten *lingering yes$NL" \
		"${NL}taken *orphan * yes$NL" "${NL}3 heaps leaked.$NL"
	shows_text "$ODD_SHOWN"
	lacks theirs
	user=alice fails "cannot compare what two users saw" leaks before
}

leaks_across_a_reload() {
	start_module
	succeeds put dropped
	take_snapshot before
	rmmod dmemory
	start_module
	hold crashed
	crash "$pid"
	succeeds collect
	exits 1 leaks before
	shows "taken *crashed" "gone *dropped" "1 heap leaked."
	says "loaded again in between"
}

events_of_each_kind() {
	local closed
	start_module
	follow --count 7
	holds grep -qx 0 /sys/kernel/tracing/events/dmemory/enable
	hold closed
	closed=$pid
	hold -C "x${NL}y" "$ODD"
	crash "$pid"
	user=alice hold moved
	finish "$closed"
	succeeds compact
	follower_exits 0
	shows "${NL}??:??:??.?????? create  source=\"closed\" slot=0 capacity=256K owner=root id=" \
		"close   source=\"closed\" slot=0" \
		'move    source="moved" from=2 slot=0 * owner=alice'
	shows_text "orphan  source=$ODD_QUOTED slot=1"
	shows_text "collect source=$ODD_QUOTED reason=orphan slot=1"
	holds [ -z "$err" ]
}

events_owns_up_to_losses() {
	start_module
	follow
	echo 4 >"$(echo /sys/kernel/tracing/instances/*)/buffer_size_kb"
	kill -STOP $follower
	for _ in 1 2 3; do
		hold -n 60 flood
		finish "$pid"
	done
	kill $follower
	kill -CONT $follower
	follower_exits 0
	shows " lost    count=[1-9]" 'close   source="flood"'
}

events_cleans_up() {
	start_module
	user=alice fails "only root may" events
	follow
	crash $follower
	wait $follower 2>/dev/null
	succeeds events --timeout 1ms
	holds [ -z "$(ls /sys/kernel/tracing/instances)" ]
	follow
	holds rmmod dmemory
	follower_exits 2
	says "was unloaded"
	fails "not loaded" events
}

run_cases dmemctl leaks_by_source a_clean_run_leaks_nothing a_run_that_leaks \
	leaks_across_a_reload events_of_each_kind events_owns_up_to_losses events_cleans_up
