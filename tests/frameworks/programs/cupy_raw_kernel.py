# needs: cupy
# expect: out-of-bounds
# proved: 1
import sys

import cupy

SOURCE = r"""
extern "C" __global__ void number(float *to, int last)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= last)
        to[i] = i; // FAULT
}
"""

n = 1000
x = cupy.empty(n, cupy.float32)
last = cupy.int32(n if sys.argv[1] == "bug" else n - 1)
cupy.RawKernel(SOURCE, "number")((4,), (256,), (x, last))  # LAUNCH
assert x.get().tolist() == list(range(n))
