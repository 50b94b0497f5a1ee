"""Integrates a reaction and diffusion in CuPy, for as many steps as each line of input says.

It is written as for NumPy, so each operator makes a temporary and launches a kernel.
"""

# mypy: disable-error-code="import-not-found"

from typing import Any

import cupy
import numpy
from stepper import serve

SIDE, ROUNDS = 1024, 20
FEED, KILL, SPREAD_U, SPREAD_V = 0.035, 0.065, 0.16, 0.08


def laplacian(x: Any) -> Any:
    return x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] - 4 * x[1:-1, 1:-1]


def main() -> None:
    random = numpy.random.default_rng(0)
    u, v = (cupy.asarray(random.random((SIDE, SIDE), "float32") / 2) for _ in range(2))
    inner_u, inner_v = u[1:-1, 1:-1], v[1:-1, 1:-1]

    def step() -> float:
        nonlocal inner_u, inner_v
        for _ in range(ROUNDS):
            reacted = inner_u * inner_v * inner_v
            inner_u += SPREAD_U * laplacian(u) - reacted + FEED * (1 - inner_u)
            inner_v += SPREAD_V * laplacian(v) + reacted - (FEED + KILL) * inner_v
        return float((u[SIDE // 2] + v[SIDE // 2]).get().sum())

    serve(step)


if __name__ == "__main__":
    main()
