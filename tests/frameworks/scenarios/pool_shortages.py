"""The pools of JAX, TensorFlow, CuPy and ONNX Runtime, where they are too small or too large."""

import sys

MIB = 1 << 20


def jax_capped():
    import jax.numpy as jnp

    weights = jnp.ones(100 * MIB, "u1").block_until_ready()
    return weights, jnp.ones(1500 * MIB, "u1").block_until_ready()  # @too_much


def jax_small():
    import jax.numpy as jnp

    return [jnp.ones(40 * MIB, "u1").block_until_ready() for _ in range(5)]


def tensorflow_small():
    import tensorflow as tf

    return [tf.fill([10 * MIB], 1.0) for _ in range(5)]


def cupy_growing():
    import cupy

    for mib in range(100, 300, 10):
        cupy.empty(mib * MIB, "u1")


def cupy_fragmented():
    import cupy

    cupy.empty(1600 * MIB, "u1")
    pairs = [(cupy.empty(190 * MIB, "u1"), cupy.empty(10 * MIB, "u1")) for _ in range(8)]
    pairs = [kept for _, kept in pairs]
    return cupy.empty(300 * MIB, "u1")


def onnx_arena():
    import numpy
    import onnx
    import onnxruntime

    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 20]>
        spread (float[1] one, int64[1] shape) => (float[1] first) <int64[1] zero = {0}> {
            many = Expand(one, shape)
            first = Gather(many, zero)
        }""")
    options = dict(option.split("=") for option in sys.argv[2:])
    providers = [("CUDAExecutionProvider", options)]
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=providers)
    session.run(None, {"one": numpy.ones(1, "f4"), "shape": numpy.array([150 * MIB])})


globals()[sys.argv[1]]()
