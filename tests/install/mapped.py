# SPDX-License-Identifier: MIT
"""Uses the installed library through ctypes, and maps a heap with mmap."""

import ctypes
import mmap
from ctypes import byref, c_char_p, c_int, c_uint32, c_uint64, c_void_p

library = ctypes.CDLL("libdmemory-user.so.1")
library.dmemory_strstatus.restype = c_char_p


def call(function, *arguments):
    function.restype = c_uint64
    status = function(*arguments)
    if status:
        raise OSError(library.dmemory_strstatus(c_uint64(status)).decode())


heap, fd = c_void_p(), c_int()
call(library.DCreateHeapEx, b"python", c_uint64(10000), c_uint32(0), byref(heap))
call(library.DWriteHeap, heap, c_uint64(0), b"written", c_uint64(7))
call(library.DExportHeap, heap, c_uint32(0), byref(fd))

with mmap.mmap(fd.value, 0) as mapping:
    assert len(mapping) == 10000
    assert mapping[:8] == b"written\0"
    mapping[-6:] = b"mapped"

tail = ctypes.create_string_buffer(6)
call(library.DReadHeap, heap, c_uint64(9994), tail, c_uint64(6))
assert tail.raw == b"mapped"
call(library.DCloseHeap, heap)
