# needs: torch
# allocator: expandable_segments:True
"""Graphs that share a pool and feed each other, among eager work that reuses their inputs' pool."""

import torch

torch.manual_seed(0)
w, x = torch.randn(128, 128, device="cuda"), torch.zeros(64, 128, device="cuda")


def first(x):
    return (x @ w).relu() + 1


def second(y):
    return y.clone().softmax(1).square().sum(0)


second(first(x))
pool, graphs = torch.cuda.graph_pool_handle(), []
for rows in (64, 32):
    graphs.append([rows, torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()])
    with torch.cuda.graph(graphs[-1][1], pool=pool):
        y = first(x[:rows])
    with torch.cuda.graph(graphs[-1][2], pool=pool):
        graphs[-1].append(second(y))
    del y
for rows, produce, consume, result in graphs * 3:
    x.copy_(torch.randn(64, 128, device="cuda"))
    produce.replay()
    consume.replay()
    torch.testing.assert_close(result, second(first(x[:rows])))
    torch.cuda.empty_cache()

model = torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.Dropout(), torch.nn.Tanh()).cuda()
graphed = torch.cuda.make_graphed_callables(model, (torch.randn(8, 128, device="cuda"),))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    graphed(torch.randn(8, 128, device="cuda")).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
assert all(p.isfinite().all() for p in model.parameters())
