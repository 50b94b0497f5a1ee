"""A user's tests of Triton and CuPy kernels, for test_pytest.py to run where there is a GPU."""

import cupy
import pytest
import torch
import triton
import triton.language as tl

overruns = pytest.mark.parametrize("extra", [0, 1, 0, 1], ids=["a", "faulty-a", "b", "faulty-b"])

FILL = """extern "C" __global__ void fill(float *out, int n)
{
    if (threadIdx.x < n)
        out[threadIdx.x] = 1;
}"""


@triton.jit
def fill(out, n):
    at = tl.arange(0, 128)
    tl.store(out + at, 1.0, mask=at < n)


@overruns
def test_triton(extra):
    out = torch.zeros(100, device="cuda")
    fill[(1,)](out, len(out) + extra)
    assert out.sum() == len(out)


@overruns
def test_cupy(extra):
    out = cupy.zeros(100, cupy.float32)
    cupy.RawKernel(FILL, "fill")((1,), (128,), (out, cupy.int32(len(out) + extra)))


def test_torch():
    ones = torch.ones(64, 64, device="cuda")
    assert (ones @ ones).mean() == 64
