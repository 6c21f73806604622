#!/bin/bash
# SPDX-License-Identifier: MIT
# CPython's own tests of multiprocessing, whose locks and segments are in /dev/shm.
# shellcheck source=tests/debian/side.sh
. /srv/side.sh

tests=(test_multiprocessing_fork.WithProcessesTest{SharedMemory,Heap,SharedCTypes,Array,Value}
	test_multiprocessing_fork.WithProcessesTest{Lock,Semaphore,Condition,Event,Barrier,Queue})
[ "$SCALE" != full ] || tests=(test_multiprocessing_{fork,spawn,forkserver})

run_suite() {
	cpython.py "${tests[@]}" >&7
	result "files left: $(count_files)"
}

mount_shm
step "the tests run" run_suite
