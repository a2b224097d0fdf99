"""Two frameworks in one process, whose peaks come at different times."""

import os
import sys

import torch
from figures import tell

# The simulator's runtime for PyTorch lacks some entries that CuPy imports and does not call.
sys.setdlopenflags(os.RTLD_LAZY)
import cupy  # noqa: E402

MIB = 1 << 20
tensor = torch.empty(96 * MIB, dtype=torch.uint8, device="cuda")
array = cupy.empty(16 * MIB, "u1")
del tensor
larger = cupy.empty(48 * MIB, "u1")
pool = cupy.get_default_memory_pool()
tell(torch=torch.cuda.max_memory_allocated(), torch_reserved=torch.cuda.max_memory_reserved())
tell(cupy=pool.used_bytes(), cupy_reserved=pool.total_bytes())
