# needs: torch
# allocator: expandable_segments:True
"""The ways in which a program may share tensors between streams."""

import torch

torch.manual_seed(0)
main, side = torch.cuda.current_stream(), torch.cuda.Stream()


def consume_on_side(size, release):
    x = torch.ones(size, device="cuda")
    side.wait_stream(main)
    with torch.cuda.stream(side):
        total = (x * 2).sum()
    release(x)
    del x
    torch.full((size,), 9.0, device="cuda")
    main.wait_stream(side)
    assert total.item() == 2 * size


def poll(_):
    done = side.record_event()
    while not done.query():
        pass


for size in (128, 1000, 1 << 20):
    consume_on_side(size, lambda x: x.record_stream(side))
    consume_on_side(size, lambda _: main.wait_stream(side))
    consume_on_side(size, lambda _: side.record_event().wait())
    consume_on_side(size, lambda _: side.synchronize())
    consume_on_side(size, poll)


def prefetch(loader):
    for (batch,) in loader:
        with torch.cuda.stream(side):
            on_device = batch.cuda(non_blocking=True) + 1
        main.wait_stream(side)
        on_device.record_stream(main)
        yield on_device


# Autograd runs each step on the stream of its forward step.
first, second = torch.nn.Linear(64, 128).cuda(), torch.nn.Linear(128, 8).cuda()
optimizer = torch.optim.AdamW([*first.parameters(), *second.parameters()], lr=0.01)
data = torch.utils.data.TensorDataset(torch.randn(640, 64))
losses = []
for x in prefetch(torch.utils.data.DataLoader(data, 32, num_workers=2, pin_memory=True)):
    hidden = first(x).relu()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        loss = second(hidden.tanh()).square().mean()
    hidden.record_stream(side)
    main.wait_stream(side)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.detach())
assert losses[-1] < losses[0]
