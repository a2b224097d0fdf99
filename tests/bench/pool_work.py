"""Takes and returns blocks of one framework's pool, and prints the nanoseconds for each block."""

import ctypes
import sys
import time
from pathlib import Path

BATCHES = 300


def torch():
    import torch

    return lambda: torch.empty(256, device="cuda"), 1


def cupy():
    import cupy

    return lambda: cupy.empty(256), 1


def jax():
    import jax
    import jax.numpy as jnp

    step = jax.jit(lambda weights: [matrix + 1 for matrix in weights])
    weights = [jnp.ones((64, 64)) for _ in range(4)]
    return lambda: jax.block_until_ready(step(weights)), len(weights)


def tensorflow():
    import tensorflow as tf

    matrix = tf.ones((64, 64))
    return lambda: tf.raw_ops.Neg(x=matrix), 1


def llama():
    """ggml places all the tensors of a context in one new buffer."""
    count, pointer = 200, ctypes.c_void_p
    [library] = Path(sys.prefix).rglob("libggml-cuda.so")
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    ggml = ctypes.CDLL(None)

    class Parameters(ctypes.Structure):
        _fields_ = (("size", ctypes.c_size_t), ("memory", pointer), ("no_data", ctypes.c_bool))

    for name in ("ggml_init", "ggml_backend_cuda_init", "ggml_backend_alloc_ctx_tensors"):
        getattr(ggml, name).restype = pointer
    backend = pointer(ggml.ggml_backend_cuda_init(0))

    def place():
        context = pointer(ggml.ggml_init(Parameters(count * 1024, None, True)))
        for _ in range(count):
            ggml.ggml_new_tensor_1d(context, 0, ctypes.c_int64(256))
        ggml.ggml_backend_buffer_free(
            pointer(ggml.ggml_backend_alloc_ctx_tensors(context, backend))
        )
        ggml.ggml_free(context)

    return place, count


def measure(work, blocks, depth):
    """A training script calls its framework from some twenty frames down."""
    if depth:
        return measure(work, blocks, depth - 1)
    calls, least = max(1, 100 // blocks), float("inf")
    for _ in range(BATCHES):
        start = time.perf_counter_ns()
        for _ in range(calls):
            work()
        least = min(least, time.perf_counter_ns() - start)
    return least / calls / blocks


print(measure(*globals()[sys.argv[1]](), depth=20))
