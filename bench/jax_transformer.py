"""Trains a small transformer in JAX, for as many steps as each line of input says."""

# mypy: disable-error-code="import-not-found"

import os
from typing import Any

# Many processes share the card. Without autotuning they start quickly, and agree on their kernels.
os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "0.04"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"

import jax
import jax.numpy as jnp
import numpy
from stepper import serve

WORDS, WIDTH, HEADS, LAYERS, LENGTH, BATCH = 4096, 512, 8, 4, 256, 16
LEARNING_RATE, MOMENTUM = 1e-2, 0.9


def make_weights(random: Any) -> Any:
    def matrix(rows: int, columns: int) -> Any:
        return random.standard_normal((rows, columns), "float32") * numpy.float32(rows**-0.5)

    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    layers = [[matrix(*shape) for shape in shapes] for _ in range(LAYERS)]
    return matrix(WORDS, WIDTH), layers, matrix(WIDTH, WORDS)


def block(x: Any, attend: Any, merge: Any, widen: Any, narrow: Any) -> Any:
    q, k, v = jnp.split((jax.nn.standardize(x) @ attend).reshape(BATCH, LENGTH, HEADS, -1), 3, -1)
    x = x + jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ merge
    return x + jax.nn.gelu(jax.nn.standardize(x) @ widen) @ narrow


def loss_of(weights: Any, tokens: Any) -> Any:
    embedding, layers, output = weights
    words = jax.nn.one_hot(tokens, WORDS)  # the gradient of a gather would be summed in any order
    x = words[:, :-1] @ embedding
    for layer in layers:
        x = block(x, *layer)
    return -(jax.nn.log_softmax(x @ output) * words[:, 1:]).sum(-1).mean()


def train(state: Any, tokens: Any) -> Any:
    weights, speeds = state
    loss, slopes = jax.value_and_grad(loss_of)(weights, tokens)
    speeds = jax.tree.map(lambda speed, slope: MOMENTUM * speed + slope, speeds, slopes)
    return (jax.tree.map(lambda w, speed: w - LEARNING_RATE * speed, weights, speeds), speeds), loss


def main() -> None:
    random = numpy.random.default_rng(0)
    weights = make_weights(random)
    state = jax.device_put((weights, jax.tree.map(numpy.zeros_like, weights)))
    tokens = jax.device_put(random.integers(WORDS, size=(BATCH, LENGTH + 1), dtype="int32"))
    compiled = jax.jit(train, donate_argnums=0)

    def step() -> float:
        nonlocal state
        state, loss = compiled(state, tokens)
        return float(loss)

    serve(step)


if __name__ == "__main__":
    main()
