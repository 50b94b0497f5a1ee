# needs: torch triton
# expect: out-of-bounds
# proved: 1
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target, last, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + i, mask=i <= last)
    tl.store(target + i, 2 * x, mask=i <= last)  # FAULT


n = 1024
y = torch.empty(n, device="cuda")
x = torch.arange(n + 1.0).cuda()
double[(5,)](x, y, n if sys.argv[1] == "bug" else n - 1, BLOCK=256)  # LAUNCH
assert y.cpu().tolist() == [2.0 * i for i in range(n)]
assert x.cpu()[0] == 0
