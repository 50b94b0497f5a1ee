"""Writes the PTX files here, each with a launch as ../recorded.h describes.

They are kept because Triton (3.6.0) is too large to install for a test. It needs no GPU for this.
"""

import re
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def softmax(target, source, rows, columns, TILE: tl.constexpr):
    at = tl.arange(0, TILE)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=3):
        x = tl.load(source + row * columns + at, mask=at < columns, other=-float("inf"))
        powers = tl.exp(x - tl.max(x, 0))
        tl.store(target + row * columns + at, powers / tl.sum(powers, 0), mask=at < columns)


@triton.jit
def transpose(target, source, rows, columns, TILE: tl.constexpr):
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    inside = (row < rows) & (column < columns)
    tile = tl.load(source + row * columns + column, mask=inside)
    tl.store(target + column * rows + row, tile, mask=inside)


@triton.jit
def product(left, right, target, rows, columns, depth, TILE: tl.constexpr, STEP: tl.constexpr):
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, depth, STEP):
        k = start + tl.arange(0, STEP)
        a = tl.load(left + row % rows * depth + k[None, :], mask=k[None, :] < depth, other=0.0)
        b = tl.load(right + k[:, None] * columns + column % columns, k[:, None] < depth, other=0.0)
        total = tl.dot(a, b, total)
    inside = (row < rows) & (column < columns)
    tl.store(target + row * columns + column, total.to(tl.float16), mask=inside)


def record(name, kernel, grid, bits, buffers, numbers, constants, architecture=90):
    """The kernel takes buffers of so many elements, then numbers, then constants."""
    types = [f"*fp{bits}"] * len(buffers) + ["i32"] * len(numbers) + ["constexpr"] * len(constants)
    aligned = [i for i, value in enumerate([0] * len(buffers) + numbers) if value % 16 == 0]
    source = triton.compiler.ASTSource(
        kernel,
        dict(zip(kernel.arg_names, types, strict=True)),
        constants,
        {(i,): [["tt.divisibility", 16]] for i in aligned},
    )
    code = triton.compile(source, GPUTarget("cuda", architecture, 32), {"num_warps": 4})
    arguments = [f"{8 * i}:[{count * bits // 8}]" for i, count in enumerate(buffers)]
    arguments += [f"{8 * len(buffers) + 4 * i}:{value}" for i, value in enumerate(numbers)]
    text = re.sub(r"//.*|\.loc\s.*|\$L__tmp\d+:", "", code.asm["ptx"].split(".file")[0])
    lines = [
        f"// grid {grid[0]} {grid[1]} 1 block 128 1 1 shared {code.metadata.shared}",
        f"// arguments {' '.join(arguments)}",
        *(" ".join(line.split()) for line in text.splitlines() if line.strip()),
    ]
    Path(__file__).with_name(f"{name}.ptx").write_text("\n".join(lines) + "\n")


record("softmax", softmax, (64, 1), 32, [999 * 496] * 2, [999, 496], {"TILE": 512})
record("transpose", transpose, (16, 13), 32, [999 * 777] * 2, [999, 777], {"TILE": 64})
for name, architecture in [("product_mma", 80), ("product_wgmma", 90)]:
    sizes, shape = [1008 * 336, 336 * 528, 1008 * 528], {"TILE": 64, "STEP": 32}
    record(name, product, (16, 9), 16, sizes, [1008, 528, 336], shape, architecture)
