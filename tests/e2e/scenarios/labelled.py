"""A pool of the program's own, with a block for each of the labels in NAMES."""

import json
import os

import vramtrack
from simulated import MIB, get, start

start()
segment = get("cuMemAlloc_v2", 64 * MIB)
for number, name in enumerate(json.loads(os.environ["NAMES"])):
    # Each block gets a line of its own, and so a band in a graph.
    code = compile("add('arena', 0, address, size, label)", f"part{number}.py", "exec")
    block = {"address": segment + number * 4 * MIB, "size": 4 * MIB, "label": name}
    exec(code, {"add": vramtrack.block_add, **block})
