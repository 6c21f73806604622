#!/usr/bin/python3 -S
# SPDX-License-Identifier: MIT
"""Usage: segment.py NAME. Makes a segment of 1 MiB, closes it, and waits to be killed."""

import _posixshmem
import mmap
import os
import sys
import time

fd = _posixshmem.shm_open(sys.argv[1], os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o644)
os.ftruncate(fd, 1 << 20)
with mmap.mmap(fd, 0) as segment:
    segment[:6] = b"ready\n"
os.close(fd)
time.sleep(3600)
