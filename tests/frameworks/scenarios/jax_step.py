"""Trains a perceptron with a jitted step, and momentum.

Arrays are filled on the host. Filling them on the GPU takes scalars whose release comes at no fixed
time, so that JAX's own peak would differ from run to run.
"""

import jax
import jax.numpy as jnp
import numpy
from figures import OOM, hold, tell

WIDTH = 2048


def make_weights():
    return [jax.device_put(numpy.full((WIDTH, WIDTH), 1e-3, "f4")) for _ in range(3)]


def load_batch():
    return jax.device_put(numpy.ones((4096, WIDTH), "f4"))


def loss(weights, batch):
    for matrix in weights:
        batch = jnp.tanh(batch @ matrix)
    return (batch * batch).mean()


@jax.jit
def step(weights, speeds, batch):
    speeds = jax.tree.map(lambda old, new: 0.9 * old + new, speeds, jax.grad(loss)(weights, batch))
    return jax.tree.map(lambda matrix, speed: matrix - 0.1 * speed, weights, speeds), speeds


def train(weights, batch):
    speeds = [jax.device_put(numpy.zeros(matrix.shape, "f4")) for matrix in weights]
    for _ in range(10):
        weights, speeds = jax.block_until_ready(step(weights, speeds, batch))
    return weights


weights = train(make_weights(), load_batch())
figures = jax.devices()[0].memory_stats()
tell(peak_in_use=figures["peak_bytes_in_use"], peak_reserved=figures["peak_pool_bytes"])
hold()
if OOM:
    rows = figures["bytes_limit"] // (WIDTH * 4) - 1024
    train(weights, jnp.ones((rows, WIDTH)).block_until_ready())  # @oom
