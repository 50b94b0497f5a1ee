"""The two ways in which exact.py places operands. Calling either yields an operand's address."""

import ctypes
import functools
import struct
from ctypes import byref, c_int64, c_void_p

AMPLE_BYTES = 32 << 20
PAGE_BYTES = 2 << 20
CANARY = b"\x01\0\0\0"  # a harmless number of any type
CANARY_BYTES = 256


class StepError(Exception):
    pass


def words(arguments):
    """Integers pass as 64 bits, which serves for pointers and for narrower ones."""
    return [c_int64(a) if isinstance(a, int) else a for a in arguments]


def must(function, *arguments):
    status = function(*words(arguments))
    if status:
        raise StepError(f"{function.__name__} gave {status}")


def made(function, *arguments, kind=c_void_p):
    """What the function gives through its first parameter."""
    out = kind()
    must(function, byref(out), *arguments)
    return out.value


@functools.cache
def driver():
    cuda = ctypes.CDLL("libcuda.so.1")
    must(cuda.cuInit, 0)
    must(cuda.cuCtxSetCurrent, made(cuda.cuDevicePrimaryCtxRetain, 0))
    return cuda


@functools.cache
def spare(_purpose, size=AMPLE_BYTES):
    return made(driver().cuMemAlloc_v2, size)


class Padded:
    """Buffers of the given sizes, or ample ones, which warpsan follows with padding."""

    def __init__(self, sizes):
        self.sizes, self.names, self.owned = sizes, [], []

    def __call__(self, name, data=b""):
        self.names.append(name)
        size = self.sizes.get(name, AMPLE_BYTES)
        if size in (0, 1, AMPLE_BYTES):
            address = spare(len(self.names), size or 1)
        else:
            self.owned.append(address := made(driver().cuMemAlloc_v2, size))
        if data:
            self.write(address, data)
        return address

    @staticmethod
    def write(address, data):
        """Past the buffer too, where warpsan refuses a copy that it sees."""
        must(ctypes.CDLL("libwarpsan-driver.so").cuMemcpyHtoD_v2, address, data, len(data))

    def finish(self):
        must(driver().cuCtxSynchronize)
        for address in self.owned:
            must(driver().cuMemFree_v2, address)


@functools.cache
def island(_number):
    """Mapped memory of AMPLE_BYTES, between unmapped pages."""
    cuda = driver()
    start = made(cuda.cuMemAddressReserve, AMPLE_BYTES + 2 * PAGE_BYTES, 0, 0, 0) + PAGE_BYTES
    pinned_on_device = struct.pack("iiii16x", 1, 0, 1, 0)
    must(
        cuda.cuMemMap,
        start,
        AMPLE_BYTES,
        0,
        made(cuda.cuMemCreate, AMPLE_BYTES, pinned_on_device, 0),
        0,
    )
    must(cuda.cuMemSetAccess, start, AMPLE_BYTES, struct.pack("iii", 1, 0, 3), 1)
    return start


class Fenced:
    """Operands that touch an unmapped page, as nearly as their alignment lets them. Canaries fill
    what is left of that side, and lie on the other."""

    def __init__(self, sizes, alignment, at_end):
        self.sizes, self.alignment, self.at_end = sizes, alignment, at_end
        self.count, self.canaries = 0, []

    def __call__(self, name, data=b""):
        self.count += 1
        start, size = island(self.count), self.sizes[name]
        alignment = 256 if "work" in name.lower() or "buffer" in name.lower() else self.alignment
        address = start + (AMPLE_BYTES - size) // alignment * alignment * self.at_end
        must(driver().cuMemsetD8_v2, address, 0, size)
        must(driver().cuMemcpyHtoD_v2, address, data, min(size, len(data)))
        self.guard(name, max(start, address - CANARY_BYTES), address)
        self.guard(name, address + size, min(start + AMPLE_BYTES, address + size + CANARY_BYTES))
        return address

    def guard(self, name, first, end):
        pattern = (CANARY * CANARY_BYTES)[: end - first]
        if pattern:
            must(driver().cuMemcpyHtoD_v2, first, pattern, len(pattern))
            self.canaries.append((name, first, pattern))

    def finish(self):
        must(driver().cuCtxSynchronize)
        for name, first, pattern in self.canaries:
            seen = ctypes.create_string_buffer(len(pattern))
            must(driver().cuMemcpyDtoH_v2, seen, first, len(pattern))
            if seen.raw != pattern:
                raise StepError(f"the call wrote outside {name}")
