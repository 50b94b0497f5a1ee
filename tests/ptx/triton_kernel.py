"""Prints triton.ptx, which is kept because Triton is too large to install for a test (3.4.0)."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def row_softmax(source, target, columns, TILE: tl.constexpr):
    at = tl.arange(0, TILE)
    start = tl.program_id(0) * columns
    x = tl.load(source + start + at, mask=at < columns, other=-float("inf"))
    powers = tl.exp(x - tl.max(x, axis=0))
    tl.store(target + start + at, powers / tl.sum(powers, axis=0), mask=at < columns)


signature = {"source": "*fp32", "target": "*fp32", "columns": "i32", "TILE": "constexpr"}
kernel = triton.compiler.ASTSource(row_softmax, signature, {"TILE": 64})
print(triton.compile(kernel, GPUTarget("cuda", 90, 32), {"num_warps": 2}).asm["ptx"])
