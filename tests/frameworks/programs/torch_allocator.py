# needs: torch triton
# expect: out-of-bounds
# proved: 20
"""What programs do with PyTorch's allocator, in each of the forms that a user can choose."""

import os
import subprocess
import sys

FORMS = ["expandable_segments:True", "backend:cudaMallocAsync", "backend:native"]
if "PYTORCH_CUDA_ALLOC_CONF" not in os.environ:
    children = [
        subprocess.Popen(
            [sys.executable, *sys.argv], env=os.environ | {"PYTORCH_CUDA_ALLOC_CONF": f}
        )
        for f in FORMS
    ]
    sys.exit(max(child.wait() != 0 for child in children))

import torch  # noqa: E402
import triton  # noqa: E402
import triton.language as tl  # noqa: E402


@triton.jit
def increment(values, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(values + i, 1.0, mask=i < count)  # FAULT


def touch(x, excess=0):
    x.zero_()
    count = x.numel() + excess
    increment[(triton.cdiv(count, 256),)](x, count, BLOCK=256)  # LAUNCH
    assert x.min().item() == 1


def new(count):
    return torch.empty(count, device="cuda")


x = new(1024)
assert torch.cuda.memory_allocated() == 4096, os.environ["PYTORCH_CUDA_ALLOC_CONF"]
del x
torch.cuda.reset_peak_memory_stats()
x = new(512), new(512)
x = new(1024)
assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (4096, 8192)
touch(x[100:])
touch(x.resize_(5000))
for count in (3, 300_000, 6_000_000, 30_000_000, 7):
    touch(new(count))
    torch.cuda.empty_cache()
    touch(x)

with torch.cuda.stream(side := torch.cuda.Stream()):
    side.wait_stream(torch.cuda.default_stream())
    touch(x)
    x.record_stream(side)
del x

# Expandable segments would otherwise fill the device first, and starve whatever else runs on it.
torch.cuda.set_per_process_memory_fraction(0.02)
try:
    new(1 << 40)
    raise AssertionError("four terabytes were allocated")
except torch.OutOfMemoryError:
    pass

with torch.profiler.profile() as profile, torch.cuda.nvtx.range("step"):
    touch(new(999))
assert any("increment" in event.name for event in profile.events())
if "Async" not in os.environ["PYTORCH_CUDA_ALLOC_CONF"]:
    assert torch.cuda.memory_snapshot()

touch(new(2048), excess=sys.argv[1] == "bug")
