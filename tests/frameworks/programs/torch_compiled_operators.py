# needs: torch triton
# proved: 10
"""Kernels that torch.compile writes for many kinds of operator, on odd and changing shapes."""

import torch
from torch.nn import functional


def mix(image, weight, index):
    x = functional.conv2d(functional.pad(image, (1, 2, 2, 1), mode="reflect"), weight)
    x = functional.max_pool2d(functional.group_norm(x, 1).relu(), 3, 2, padding=1)
    x = functional.interpolate(x, scale_factor=1.5, mode="bilinear")
    x = torch.cat([x.flip(3), x.roll(1, 2)], dim=1).flatten(2)
    picked = x.cumsum(2).gather(2, index.expand(len(x), x.shape[1], -1))
    return picked.sort(dim=2).values.log_softmax(1).var(dim=0).sum()


torch.manual_seed(0)
torch.backends.cudnn.allow_tf32 = False
compiled = torch.compile(mix)
weight = torch.randn(5, 3, 3, 3, device="cuda", requires_grad=True)
for batch in (3, 7):
    inputs = torch.randn(batch, 3, 17, 13).cuda(), weight, torch.randint(90, (1, 1, 11)).cuda()
    values = [f(*inputs) for f in (compiled, mix)]
    torch.testing.assert_close(*values, rtol=1e-3, atol=1e-3)
    slopes = [torch.autograd.grad(value, weight)[0] for value in values]
    torch.testing.assert_close(*slopes, rtol=1e-2, atol=1e-1)
