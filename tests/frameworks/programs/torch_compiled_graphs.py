# needs: torch triton
# proved: 1
"""torch.compile's own graphs, which reuse memory that the allocator takes to be free."""

import torch


def first(x, w):
    return torch.softmax((x @ w).relu() + 1, dim=1)


def second(x):
    return (x * x).sum(dim=0).sqrt()


torch.manual_seed(0)
w = torch.randn(100, 70, device="cuda", requires_grad=True)
graphed = [torch.compile(f, mode="reduce-overhead") for f in (first, second)]
plain = torch.compile(lambda x: x * 3 + 1)
for _ in range(5):
    x = torch.randn(33, 100, device="cuda")
    torch.compiler.cudagraph_mark_step_begin()
    got = plain(graphed[1](graphed[0](x, w))).sum()
    expected = (second(first(x, w)) * 3 + 1).sum()
    torch.testing.assert_close(got, expected, rtol=1e-3, atol=1e-3)
    slopes = [torch.autograd.grad(value, w)[0] for value in (got, expected)]
    torch.testing.assert_close(*slopes, rtol=1e-2, atol=1e-2)
