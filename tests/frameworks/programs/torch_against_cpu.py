# needs: torch triton
# devices: cpu gpu
# expect: out-of-bounds
"""A network with a Triton kernel in it trains as it does on the CPU."""

import copy
import sys

import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def double(source, target, last):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    x = tl.load(source + i, mask=i < last)
    tl.store(target + i, 2 * x, mask=i < last + BUG)  # FAULT


BUG = tl.constexpr(int(sys.argv[1] == "bug"))


def doubled(x):
    if not x.is_cuda:
        return 2 * x
    y = torch.empty_like(x := x.contiguous())
    double[(x.numel() // 128 + 1,)](x, y, x.numel())  # LAUNCH
    return y


class Double(torch.autograd.Function):
    forward = backward = staticmethod(lambda _, x: doubled(x))


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.MaxPool2d(2))
        self.attention = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
        self.back = nn.Linear(8, 5)

    def forward(self, x):
        x = self.attention(self.front(x).flatten(2).mT)
        return self.back(Double.apply(x.mean(1)))


def train(network, images, labels):
    optimiser = torch.optim.SGD(network.parameters(), lr=0.1, momentum=0.9)
    for _ in range(3):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(images), labels).backward()
        optimiser.step()
    return network.state_dict()


def random_numbers():
    torch.manual_seed(1)
    return torch.stack([torch.rand(50, device="cuda"), torch.randn(50, device="cuda").abs()])


torch.manual_seed(0)
torch.backends.cudnn.allow_tf32 = False
network, images, labels = Network(), torch.randn(4, 3, 10, 10), torch.randint(5, (4,))
got = train(copy.deepcopy(network).cuda(), images.cuda(), labels.cuda())
torch.testing.assert_close(
    got, train(network, images, labels), check_device=False, atol=1e-3, rtol=1e-3
)

assert torch.equal(random_numbers(), random_numbers())
table = torch.zeros(4, 6, device="cuda")
table[1:3, ::2] = torch.arange(3, device="cuda")
found = torch.nonzero(table, out=torch.empty(0, dtype=torch.long, device="cuda"))
assert found.tolist() == [[1, 2], [1, 4], [2, 2], [2, 4]]
assert table.t().half().sum(1).tolist() == [0, 0, 2, 0, 4, 0]
