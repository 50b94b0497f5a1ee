# needs: rmm cupy
# expect: out-of-bounds
import sys

import cupy
import rmm

SOURCE = r"""
extern "C" __global__ void number(float *to)
{
    to[threadIdx.x] = threadIdx.x; // FAULT
}
"""

rmm.reinitialize(pool_allocator=True, initial_pool_size=1 << 26)
for size_bytes in range(1, 2000):
    rmm.DeviceBuffer(size=size_bytes).resize(2 * size_bytes)
x = rmm.DeviceBuffer(size=400)
count = 101 if sys.argv[1] == "bug" else 100
cupy.RawKernel(SOURCE, "number")((1,), (count,), (cupy.uint64(x.ptr),))  # LAUNCH
assert x.copy_to_host().view("float32").tolist() == list(range(100))
