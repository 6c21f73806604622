#!/bin/sh
# SPDX-License-Identifier: MIT
# Counts the "ok" and "not ok" lines on standard input. Fails if a test did, or none ran.
awk '
	/^(not )?ok.*# SKIP/ { skipped++; next }
	/^ok/ { passed++ }
	/^not ok/ { failed++; print "FAILED: " $0 }
	END {
		printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
		exit failed || !passed
	}'
