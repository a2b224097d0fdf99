"""Two frameworks in one process, whose peaks come at different times."""

import cupy
import torch
from figures import tell

MIB = 1 << 20
tensor = torch.empty(96 * MIB, dtype=torch.uint8, device="cuda")
array = cupy.empty(16 * MIB, "u1")
del tensor
larger = cupy.empty(48 * MIB, "u1")
pool = cupy.get_default_memory_pool()
tell(torch=torch.cuda.max_memory_allocated(), torch_reserved=torch.cuda.max_memory_reserved())
tell(cupy=pool.used_bytes(), cupy_reserved=pool.total_bytes())
