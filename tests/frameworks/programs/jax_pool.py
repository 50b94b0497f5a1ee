# needs: jax cupy
# expect: use-after-free
"""A stale pointer is told from the array that has its place in XLA's pool."""

import sys

import cupy
import jax
import numpy

SOURCE = r"""
extern "C" __global__ void number(float *to)
{
    to[threadIdx.x] = threadIdx.x; // FAULT
}
"""

zeros = numpy.zeros(1 << 22, "float32")
x = jax.device_put(zeros).block_until_ready()
stale = x.unsafe_buffer_pointer()
x.delete()
y = jax.device_put(zeros).block_until_ready()
statistics = jax.devices()[0].memory_stats()
assert statistics["largest_alloc_size"] == zeros.nbytes <= statistics["pool_bytes"], statistics
pointer = cupy.uint64(stale if sys.argv[1] == "bug" else y.unsafe_buffer_pointer())
cupy.RawKernel(SOURCE, "number")((1,), (32,), (pointer,))  # LAUNCH
cupy.cuda.Device().synchronize()
assert numpy.asarray(y)[:32].tolist() == list(range(32))
