#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: jobs.py JOB

Uses /dev/shm as JOB does, prints what it computed, and fails at end of input.
"""

import ctypes
import os
import sys


def report(value):
    print(value, flush=True)
    sys.stdin.read()
    sys.exit(1)


def write_shard(number):
    import numpy

    numpy.memmap(f"/dev/shm/shard.{number}", "int64", "w+", shape=4096)[:] = number + 1


def shards():
    """Leaving the pool ends its workers by SIGTERM, so their files look like a crash's."""
    import multiprocessing

    import numpy

    with multiprocessing.Pool(4) as pool:
        pool.map(write_shard, range(192))
    sums = numpy.memmap("/dev/shm/sums", "int64", "w+", shape=192)
    sums[:] = [numpy.memmap(f"/dev/shm/shard.{n}", "int64", "r").sum() for n in range(192)]
    report(int(sums.sum()))


def pytorch():
    import torch.utils.data

    torch.multiprocessing.set_sharing_strategy("file_system")
    batches = list(torch.utils.data.DataLoader(torch.ones(16, 4096), batch_size=4, num_workers=1))
    report(int(sum(batch.sum() for batch in batches)))


def joblib():
    import joblib
    import numpy

    array = numpy.ones(1 << 18)
    with joblib.Parallel(n_jobs=2) as parallel:
        report(sum(parallel(joblib.delayed(numpy.sum)(array) for _ in range(2))))


def mpi():
    """Only the first rank has an input."""
    import mpi4py

    mpi4py.rc.finalize = False
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    window = MPI.Win.Allocate_shared(4096, comm=world)
    total = world.allreduce(world.rank + 1)
    if world.rank == 0:
        report(total)
    window.Fence()


def openmp():
    report(ctypes.CDLL("libomp.so.5").omp_get_max_threads() > 0)


def worker():
    """Fills a segment of 8 MiB under a new name each time."""
    import mmap

    fd = os.open(f"/dev/shm/work.{sys.argv[2]}", os.O_RDWR | os.O_CREAT | os.O_EXCL)
    os.ftruncate(fd, 8 << 20)
    with mmap.mmap(fd, 0) as segment:
        for _ in range(2048):
            segment.write(f"{sys.argv[2]:>4095}\n".encode())
    report("filled")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
