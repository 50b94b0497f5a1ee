# needs: torch triton
# expect: out-of-bounds
# proved: 2
"""torchrun with two ranks that share the GPU, each with DataLoader workers."""

import os
import sys

import torch
import triton
import triton.language as tl

if "RANK" not in os.environ:
    from torch.distributed.run import main

    sys.exit(main(["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", *sys.argv]))


@triton.jit
def clear(target, last, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(target + i, 0.0, mask=i <= last)  # FAULT


torch.distributed.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(10, 3).cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
data = torch.utils.data.TensorDataset(torch.randn(64, 10) + torch.distributed.get_rank())
losses = []
for (x,) in torch.utils.data.DataLoader(data, batch_size=8, num_workers=2, pin_memory=True):
    loss = model(x.cuda(non_blocking=True)).square().mean()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
    clear[(1,)](model.module.bias.grad, 3 if sys.argv[1] == "bug" else 2, BLOCK=32)  # LAUNCH
    model.module.weight.grad.zero_()
assert losses[-1] < losses[0]
torch.distributed.destroy_process_group()
