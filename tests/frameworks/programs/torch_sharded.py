# needs: torch
# allocator: expandable_segments:True
"""FSDP in both its forms with two ranks that share the GPU, and then NCCL, which allows one."""

import os
import sys

import torch
import torch.distributed as dist
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard

if "RANK" not in os.environ:
    from torch.distributed.run import main

    sys.exit(main(["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", *sys.argv]))


def layers():
    torch.manual_seed(0)
    blocks = [torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.GELU()) for _ in range(3)]
    return torch.nn.Sequential(*blocks).cuda()


def train(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    losses = []
    x = torch.randn(16, 128, device="cuda")
    for _ in range(5):
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
    assert losses[-1] < losses[0]


def shard(model, mesh):
    for part in (*model, model):
        fully_shard(part, mesh=mesh)
    return model


torch.cuda.set_device(0)
dist.init_process_group("gloo")
train(shard(layers(), dist.DeviceMesh.from_group(dist.group.WORLD, "cuda")))
each_block = torch.distributed.fsdp.wrap.ModuleWrapPolicy([torch.nn.Sequential])
train(FullyShardedDataParallel(layers(), auto_wrap_policy=each_block, device_id=0))

alone = dist.new_group([0], backend="nccl")
if dist.get_rank() == 0:
    train(torch.nn.parallel.DistributedDataParallel(layers(), process_group=alone))
    train(shard(layers(), dist.DeviceMesh.from_group(alone, "cuda")))
    for _ in range(5):
        gathered = torch.empty(1024, device="cuda")
        part = torch.ones(1024, device="cuda")
        dist.all_gather_into_tensor(gathered, part, group=alone, async_op=True).wait()
        assert gathered.sum().item() == 1024
dist.barrier()
dist.destroy_process_group()
