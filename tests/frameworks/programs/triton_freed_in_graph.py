# needs: torch triton
# expect: use-after-free
# proved: 4
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = tl.load(source + i)  # FAULT
    tl.store(target + i, 2 * x)


def doubled(x):
    y = torch.empty_like(x)
    double[(1,)](x, y, BLOCK=len(x))
    return y


x = torch.ones(256).cuda()
doubled(x)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    y = doubled(doubled(doubled(x)))
if sys.argv[1] == "bug":
    del x
graph.replay()  # LAUNCH
assert sys.argv[1] == "bug" or y.cpu().tolist() == [8.0] * 256
