#!/bin/bash
# SPDX-License-Identifier: MIT
# Python pools that pass their results in shared memory are killed at random.
# shellcheck source=tests/debian/side.sh
. /srv/side.sh

kills=100
[ "$SCALE" != full ] || kills=1000

kill_pools() {
	kills.py "$side" $kills "$SEED" >&7
}

mount_shm
step "$kills kills lose no segment that a living process needs" kill_pools
