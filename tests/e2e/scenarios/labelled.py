"""A pool of the program's own, with a block for each of the labels in NAMES."""

import json
import os

import vramtrack
from simulated import MIB, get, start

start()
segment = get("cuMemAlloc_v2", 64 * MIB)
for number, name in enumerate(json.loads(os.environ["NAMES"])):
    code = f"vramtrack.block_add('arena', 0, segment + {number} * 4 * MIB, 4 * MIB, name)"
    exec(compile(code, f"part{number}.py", "exec"))
