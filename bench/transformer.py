"""Trains a small transformer in PyTorch, for as many steps as each line of input says."""

import argparse
import os
from collections.abc import Callable
from typing import Any

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # for repeatable sums

import torch  # type: ignore[import-not-found, unused-ignore]
from stepper import serve
from torch import nn

WORDS, WIDTH, HEADS, LAYERS, LENGTH, BATCH = 4096, 256, 4, 4, 128, 16
GRAPH_LAYERS = 2  # compiling takes most of that benchmark's time


class Block(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Any) -> Any:
        q, k, v = self.attend(x).view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        seen = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.merge(seen.transpose(1, 2).reshape(x.shape))
        return x + self.feed(x)


def make_repeatable() -> None:
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False


def training_step(optimizer: Any, loss_of: Callable[[], Any]) -> Callable[[], float]:
    def step() -> float:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["eager", "compiled", "graphs"])
    arguments = parser.parse_args()
    make_repeatable()
    blocks = [Block() for _ in range(GRAPH_LAYERS if arguments.mode == "graphs" else LAYERS)]
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *blocks, nn.Linear(WIDTH, WORDS)).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    tokens = torch.randint(WORDS, (BATCH, LENGTH + 1)).cuda()

    def loss_of(text: Any) -> Any:
        with torch.autocast("cuda", torch.bfloat16):
            guesses = model(text[:, :-1]).flatten(0, 1)
            return nn.functional.cross_entropy(guesses, text[:, 1:].flatten())

    forward = loss_of
    if arguments.mode == "compiled":
        forward = torch.compile(loss_of)
    elif arguments.mode == "graphs":
        forward = torch.compile(loss_of, mode="reduce-overhead")
    serve(training_step(optimizer, lambda: forward(tokens)))


if __name__ == "__main__":
    main()
