"""A training step of many small kernels, which is where a profiler costs the most.

For each line of input it takes some steps, and prints the CPU time of the median one. With
`snapshot` it turns on PyTorch's own record of allocations, with its default stacks.
"""

from __future__ import annotations

import os
import statistics
import sys
import time

import torch
from torch import nn

blocks = (nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256)) for _ in range(24))
model = nn.Sequential(*blocks).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(32, 256, device="cuda")
if "snapshot" in sys.argv:
    torch.cuda.memory._record_memory_history(max_entries=100000)


def step() -> float:
    began = time.process_time()
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
    torch.cuda.synchronize()
    return time.process_time() - began


for line in sys.stdin:
    print(statistics.median(step() for _ in range(int(line))), flush=True)
os._exit(0)  # A report is no part of what is timed.
