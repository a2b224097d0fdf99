"""Arrays of known sizes from known lines, on each GPU, and a trace by JAX's own profiler."""

import gzip
import json
import pathlib

import jax
import jax.numpy as jnp
import numpy
from jax.sharding import Mesh, NamedSharding, PartitionSpec

rows = NamedSharding(Mesh(numpy.array(jax.devices()), ("rows",)), PartitionSpec("rows"))
batch = jax.device_put(numpy.ones((2 * 1024, 2048), "f4"), rows)  # @batch
wider = jax.jit(lambda x: jnp.concatenate([x, x + 1, x + 2], axis=1), out_shardings=rows)
with jax.profiler.trace("trace"):
    result = wider(batch).block_until_ready()  # @result
[trace] = pathlib.Path("trace").rglob("*.json.gz")
events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
names = sorted({event["name"] for event in events if "jit__lambda" in event.get("name", "")})
print(json.dumps({"stats": [device.memory_stats() for device in jax.devices()], "traced": names}))
