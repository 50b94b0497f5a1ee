# needs: jax
import jax
import jax.numpy as jnp
import numpy

random = numpy.random.default_rng(0)
tokens = jnp.asarray(random.integers(0, 101, (37, 19)))
weights = [jnp.asarray(random.normal(0, 0.1, s), "float32") for s in [(101, 64), (64, 101)]]


def loss(weights):
    x = weights[0][tokens]
    x = x + jax.nn.softmax(x @ x.swapaxes(1, 2)) @ x
    chances = jax.nn.log_softmax(jnp.cumsum(jax.nn.gelu(x), axis=1) @ weights[1])
    return -jnp.take_along_axis(chances, tokens[..., None], axis=2).mean()


@jax.jit
def train(weights):
    def step(weights, _):
        value, slopes = jax.value_and_grad(loss)(weights)
        return [w - 0.1 * s for w, s in zip(weights, slopes, strict=True)], value

    return jax.lax.scan(step, weights, length=20)[1]


assert jax.default_backend() == "gpu"
losses = numpy.asarray(train(weights))
with jax.default_device(jax.devices("cpu")[0]):
    tokens = jnp.asarray(numpy.asarray(tokens))
    expected = numpy.asarray(train([numpy.asarray(w) for w in weights]))
numpy.testing.assert_allclose(losses, expected, rtol=1e-2)
assert losses[-1] < losses[0]
