# SPDX-License-Identifier: MIT
"""The heaps behind arrays.

Such a heap has a name, and so outlives its holders, only while messages are on their way with it.
The name stands for one message, and the heap's last bytes count any further ones. So a first
message takes no lock, and touches no page for the count.

Every array that passes runs this code, and a few calls in Python cost as much as a system call.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import functools
import mmap
import os
import struct
import weakref
from typing import Any

from ._abi import Flag, Status
from ._garbage import Pacer
from ._hold import Hold, fork_lock
from ._job import main_pid
from ._library import library
from ._mapping import LARGE_PAGE, madvise, map_file

_COUNT = struct.Struct("q")

# A heap costs far more than a small array, so those are packed. Each pack is twice as large as
# the one before, if that is still in use. The limit bounds what one array can keep alive.
_SMALL = 2 << 10
_FIRST_PACK = 4 << 10
_LARGEST_PACK = 64 << 10
_ALIGNMENT = 64

# A heap of such a size gets its pages together, at the first touch. A larger one may be sparse.
_DENSE = range(16 << 10, LARGE_PAGE)

# The arrays that Storage.expose() has made, by name, so that many views take one mapping.
_mapped: dict[bytes, weakref.ref[Any]] = {}
# Those of the packs that are being filled, by source and linger time.
_packs: dict[object, weakref.ref[Any]] = {}
# A forked child must not hand out the same bytes as its parent.
os.register_at_fork(after_in_child=_packs.clear)


def _held() -> int:
    arrays = (known() for known in list(_mapped.values()))
    return sum(len(memory) for memory in arrays if memory is not None)


pacer = Pacer(_held)
# A child would keep its copy of the garbage.
os.register_at_fork(before=functools.partial(pacer.before, "fork"))


class Storage(Hold):
    """The base of an array of all the heap's bytes, from which the other arrays are made.

    numpy's arrays are hidden from the cycle collector, so it cannot finalize this under one.
    """

    address = 0
    name: bytes
    capacity: int
    linger_ms: int
    pack: object = None  # its key, while it is in _packs
    free_from = 0

    def expose(self, address: int, name: bytes, capacity: int, linger_ms: int) -> Any:
        """Takes over a mapping of the heap."""
        self.address, self.name, self.capacity, self.linger_ms = address, name, capacity, linger_ms
        self._unmap = library().DUnmapHeap
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (capacity - _COUNT.size,),
            "data": (address, False),
        }
        memory = _asarray()(self)
        _mapped[name] = weakref.ref(memory)
        return memory

    # The defaults are for the interpreter's exit, when this module's names may be gone.
    def __del__(self, mapped: Any = _mapped, packs: Any = _packs) -> None:
        if self.address:
            self._unmap(self.address, self.capacity)
            mapped.pop(self.name, None)
            if self.pack:
                packs.pop(self.pack, None)
        self.close()

    def _try_to_name(self, flags: int) -> bool:
        status = library().DShareHeapFor(
            self.handle, self.name, 0o600, self.linger_ms, flags, main_pid()
        )
        if status and status != Status.ALREADY_EXISTS:
            self.fail(status, self.name.decode())
        return not status

    def send(self) -> None:
        if self._try_to_name(0):
            return
        with fork_lock:
            fd = self.export()
            try:
                count = _lock_count(fd, self.capacity)
                # The name can have gone before the lock was taken, but not since.
                if not self._try_to_name(0):
                    # This message must wait for this job, which the earlier ones need not be from.
                    self._try_to_name(Flag.REPLACE)
                    _set_count(fd, self.capacity, count + 1)
            finally:
                _unlock_and_close(fd)

    def count_down(self) -> None:
        with fork_lock:
            fd = self.export()
            try:
                _count_down(fd, self.name, self.capacity)
            finally:
                _unlock_and_close(fd)


@functools.cache
def _asarray() -> Any:
    from numpy import asarray

    return asarray


def _lock_count(fd: int, capacity: int) -> int:
    """Returns the count. A process that is killed releases this lock."""
    fcntl.flock(fd, fcntl.LOCK_EX)
    count: int = _COUNT.unpack(os.pread(fd, _COUNT.size, capacity - _COUNT.size))[0]
    return count


def _set_count(fd: int, capacity: int, count: int) -> None:
    os.pwrite(fd, _COUNT.pack(count), capacity - _COUNT.size)


def _unlock_and_close(fd: int) -> None:
    # Closing is not enough, since a mapping of the file would keep the lock.
    fcntl.flock(fd, fcntl.LOCK_UN)
    os.close(fd)


def _count_down(fd: int, name: bytes, capacity: int) -> None:
    count = _lock_count(fd, capacity)
    # A forked child that has changed its user still has the array, but may not remove its name.
    # A count of -1 then says that the name stands for no message.
    if count > 0 or (count == 0 and library().DUnlinkHeap(name) == Status.PERMISSION_DENIED):
        _set_count(fd, capacity, count - 1)


def _create(source: str | None, capacity: int, linger_ms: int) -> Any:
    pacer.before("map", capacity)
    storage = Storage.create(source, capacity, Flag.ELASTIC)
    address = ctypes.c_void_p()
    storage.call("DMapHeap", 0, ctypes.byref(address), ctypes.byref(ctypes.c_uint64()))
    if capacity in _DENSE:
        madvise(address, capacity, mmap.MADV_HUGEPAGE)
    name = b"dmemory-array/" + os.urandom(12).hex().encode()
    # With no linger time, a share would succeed on a name that an ended job's message still has.
    return storage.expose(address.value or 0, name, capacity, linger_ms or 1)


def allocate(size: int, source: str | None, linger_ms: int) -> tuple[Any, int]:
    """The bytes of a storage, and the offset there of size zeros."""
    size += -size % _ALIGNMENT
    if size > _SMALL:
        return _create(source, size + _COUNT.size, linger_ms), 0
    key = source, linger_ms
    with fork_lock:
        known = _packs.get(key)
        memory = known() if known else None
        if memory is None or memory.base.free_from + size > len(memory):
            capacity = _FIRST_PACK
            if memory is not None:
                capacity = min(2 * memory.base.capacity, _LARGEST_PACK)
                memory.base.pack = None
            memory = _create(source, capacity, linger_ms)
            memory.base.pack = key
            _packs[key] = weakref.ref(memory)
        pack = memory.base
        pack.free_from += size
        return memory, pack.free_from - size


def receive(name: bytes, capacity: int, linger_ms: int) -> Any:
    """Takes a message's share of the name, and returns the storage's bytes."""
    known = _mapped.get(name)
    memory = known() if known else None
    if memory is not None:
        memory.base.count_down()
        return memory
    pacer.before("map", capacity)
    try:
        storage = Storage.open(name)
    except FileNotFoundError:
        seconds = linger_ms / 1000
        why = f"the array was received before, or its sender's job ended over {seconds:g} s ago"
        raise FileNotFoundError(errno.ENOENT, why, name.decode()) from None
    with fork_lock:
        fd = storage.export()
        try:
            # The message is spent even if the mapping fails.
            _count_down(fd, name, capacity)
            return storage.expose(map_file(fd, capacity), name, capacity, linger_ms)
        finally:
            _unlock_and_close(fd)
