# needs: cupy
# expect: use-after-free
"""Long after the start, a stale pointer is told from the array that has its place in the pool."""

import sys

import cupy

SOURCE = r"""
extern "C" __global__ void number(float *to)
{
    to[threadIdx.x] = threadIdx.x; // FAULT
}
"""

pool = cupy.get_default_memory_pool()
for _ in range(2000):
    cupy.empty(1000, cupy.float32)
x = cupy.empty(1000, cupy.float32)
stale = x.data.ptr
del x
y = cupy.empty(1000, cupy.float32)
assert (pool.used_bytes(), pool.total_bytes(), y.data.mem.size) == (4096, 4096, 4096)
pointer = cupy.uint64(stale if sys.argv[1] == "bug" else y.data.ptr)
cupy.RawKernel(SOURCE, "number")((1,), (32,), (pointer,))  # LAUNCH
assert y[:32].get().tolist() == list(range(32))
del y
pool.free_all_blocks()
assert pool.total_bytes() == 0
