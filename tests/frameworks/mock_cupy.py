"""CuPy's classes of memory, over the pool of mock_pools.cpp. It is its own `cuda` module."""

import ctypes
import sys
from types import SimpleNamespace

cuda = memory = sys.modules[__name__]
compiler = SimpleNamespace(_compile_module_with_cache=lambda source, options: None)
library = None


class PooledMemory:
    def __init__(self):
        self.ptr, self.size, self.device_id = library.pool_take(), 512, 0

    def __del__(self):
        library.pool_give_back(ctypes.c_uint64(self.ptr))


def UnownedMemory(ptr, size, owner, device_id):
    return SimpleNamespace(ptr=ptr, size=size, owner=owner, device_id=device_id)


def MemoryPointer(mem, offset):
    return SimpleNamespace(mem=mem, ptr=mem.ptr + offset, device_id=mem.device_id)


class MemoryPool:
    def malloc(self, size):
        return MemoryPointer(PooledMemory(), 0)


allocators = [MemoryPool().malloc]
set_allocator = allocators.append


def get_allocator():
    return allocators[-1]


def using_allocator(allocator=None):
    raise NotImplementedError
