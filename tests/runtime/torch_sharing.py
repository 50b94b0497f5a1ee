"""torch_sharing.py tensors|nccl [RANKS]: PyTorch's processes share memory on one GPU."""

import os
import sys
import tempfile

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def double_each(inbox, outbox):
    while (tensor := inbox.get()) is not None:
        tensor.mul_(2)
        torch.cuda.synchronize()
        del tensor
        outbox.put("done")


def tensors():
    context = mp.get_context("spawn")
    inbox, outbox = context.Queue(), context.Queue()
    child = context.Process(target=double_each, args=(inbox, outbox))
    child.start()
    ones = [torch.ones(size, device="cuda") for size in (10, 1000, 5_000_000)]
    for tensor in ones:
        inbox.put(tensor)
        outbox.get(timeout=60)
    inbox.put(None)
    child.join()
    assert child.exitcode == 0 and all((tensor == 2).all() for tensor in ones)
    # The workers are forked after CUDA has begun.
    loader = torch.utils.data.DataLoader(range(64), batch_size=8, num_workers=2, pin_memory=True)
    assert sum(batch.cuda().sum() for batch in loader) == 2016


def reduce(rank, ranks, folder):
    # NCCL refuses two ranks on one GPU, unless they seem to be on two hosts.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    dist.init_process_group("nccl", f"file://{folder}/store", rank=rank, world_size=ranks)
    tensor = torch.ones(1 << 20, device="cuda")
    dist.all_reduce(tensor)
    assert (tensor == ranks).all()
    dist.destroy_process_group()


if __name__ == "__main__":
    if sys.argv[1] == "tensors":
        tensors()
    else:
        with tempfile.TemporaryDirectory() as folder:
            ranks = int(sys.argv[2])
            mp.spawn(reduce, (ranks, folder), ranks)
    print("passed")
