#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: kills.py tmpfs|dmemory KILLS SEED

Each job is a multiprocessing.Pool whose workers return their results in
segments, which its parent reads a while later. Up to three workers are killed,
and each time the parent must still find every result whole. Then the whole job
is killed, as by the OOM killer or a batch system.
"""

import collections
import ctypes
import multiprocessing.pool
import os
import random
import re
import select
import signal
import socket
import sys
import time
import traceback
from multiprocessing import resource_tracker
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

BACKLOG = 3
SIZE = 64 << 10
PR_SET_CHILD_SUBREAPER = 36


def contents(number):
    return random.Random(number).randbytes(SIZE)


def produce(number):
    data = contents(number)
    segment = SharedMemory(create=True, size=SIZE)
    segment.buf[:] = data
    segment.close()
    return segment.name, number, os.getpid()


def verify(name, number, _maker):
    segment = SharedMemory(name)
    assert segment.buf == contents(number), f"{name} is damaged"
    segment.close()
    return segment


def run_job(line):
    """Works until killed. Told a pid, checks all results and answers how many it made."""
    results, asked, read = collections.deque(), 0, 0
    pool = multiprocessing.Pool(2)
    while True:
        while asked - read < BACKLOG + 2:
            pool.apply_async(produce, (asked,), callback=results.append)
            asked += 1
        if len(results) > BACKLOG:
            verify(*results.popleft()).unlink()
            read += 1
        if select.select([line], [], [], 0.005)[0]:
            dead, waiting = int(line.recv(32)), list(results)
            for result in waiting:
                verify(*result)
            line.send(b"%d" % sum(maker == dead for _, _, maker in waiting))


class Job:
    def __init__(self):
        self.line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.pid = os.fork()
        if not self.pid:
            try:
                os.setpgid(0, 0)
                run_job(theirs)
            finally:
                traceback.print_exc()
                os.killpg(0, signal.SIGKILL)
        os.setpgid(self.pid, self.pid)
        theirs.close()

    def workers(self):
        found = []
        for children in Path(f"/proc/{self.pid}/task").glob("*/children"):
            found += map(int, children.read_text().split())
        return found

    def results_of(self, worker):
        self.line.send(b"%d" % worker)
        answer = self.line.recv(32)
        assert answer, "the job failed"
        return int(answer)

    def kill(self):
        assert not select.select([self.line], [], [], 0)[0], "the job failed"
        os.killpg(self.pid, signal.SIGKILL)
        try:
            while True:
                os.waitpid(-self.pid, 0)
        except ChildProcessError:
            self.line.close()


def collector(key):
    with open("/sys/kernel/debug/dmemory/dump") as dump:
        return int(re.search(rf"\b{key}=(\d+)", dump.read())[1])


def await_scans(side):
    """Gives LHGC its chance to take a file. It does not scan while there is none."""
    if side == "dmemory":
        target = collector("gc_runs") + 3
        while os.listdir("/dev/shm") and collector("gc_runs") < target:
            time.sleep(0.02)


def time_to_first_result():
    start, job = time.monotonic(), Job()
    while not any(job.results_of(worker) for worker in job.workers()):
        time.sleep(0.02)
    job.kill()
    return time.monotonic() - start


def kill_jobs(side, kills, dice):
    """Returns how many jobs ran, and how many results were read after their maker's death."""
    span, jobs, rescued = min(time_to_first_result() for _ in range(3)), 0, 0
    while kills:
        job = Job()
        time.sleep(dice.uniform(0, 2 * span))
        for _ in range(min(dice.randrange(4), kills - 1)):
            try:
                victim = dice.choice(job.workers())
                os.kill(victim, signal.SIGKILL)
            except (IndexError, ProcessLookupError):
                continue
            kills -= 1
            await_scans(side)
            rescued += job.results_of(victim)
            time.sleep(dice.uniform(0, span / 2))
        job.kill()
        kills -= 1
        jobs += 1
    return jobs, rescued


def resident_kib():
    usage = os.statvfs("/dev/shm")
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize // 1024


def plain_kib():
    """sem_open() writes its temporary file before it maps it. Such a file may stay in RAM."""
    return sum(file.stat().st_blocks // 2 for file in Path("/dev/shm").glob("sem.??????"))


def ask_for_all_room():
    """A result that was read after its maker's death came back, and leaves RAM only for room."""
    usage, room = os.statvfs("/dev/shm"), Path("/dev/shm/room")
    with room.open("wb") as file:
        file.truncate(usage.f_blocks * usage.f_frsize - plain_kib() * 1024)
    room.unlink()


def main():
    side, kills, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    # A job's own tracker would die with it. This one, which they share, acts only after the count.
    resource_tracker.ensure_running()
    jobs, rescued = kill_jobs(side, kills, random.Random(seed))
    if side == "dmemory":
        ask_for_all_room()

    print(f"# {kills} kills in {jobs} jobs; {rescued} results were read after their maker's death")
    print(f"# left on {side}: {len(os.listdir('/dev/shm'))} files, {resident_kib()} KiB in RAM")
    print(f"= results that outlived their maker are whole: {rescued > 0}")
    assert rescued
    assert (resident_kib() > plain_kib()) == (side == "tmpfs")


if __name__ == "__main__":
    main()
