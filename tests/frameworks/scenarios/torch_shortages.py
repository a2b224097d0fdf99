"""Ways for PyTorch to run out of memory on a GPU of 2048 MiB, whose context takes 300. With `fixed`
after its name, a case does what its verdict says, and fits."""

import ctypes
import sys

import torch

MIB = 1 << 20
FIXED = "fixed" in sys.argv


def take(mib):
    return torch.empty(mib * MIB, dtype=torch.uint8, device="cuda")


def fragmented():
    take(1600)
    scratch, summaries = [], []
    for _ in range(16):
        scratch.append(take(98))
        summaries.append(take(2))  # @summaries
    del scratch
    take(200)  # @result


def attempt(mib):
    hidden = torch.empty(mib * MIB, dtype=torch.uint8, device="cuda")
    scores = torch.empty(mib * MIB, dtype=torch.uint8, device="cuda")
    return hidden.numel() + scores.numel()


def retries():
    try:
        attempt(1000)
    except torch.OutOfMemoryError:
        if not FIXED:
            attempt(500)
    attempt(500)


def unrelated():
    weights = take(1000)
    try:
        take(1000)
    except torch.OutOfMemoryError:
        print("no room for the optional cache")
    for _ in range(100):
        weights.add_(1)
    raise KeyError("epochs")


def cleanup():
    weights = take(1000)  # @weights
    try:
        take(1000)
    finally:
        print(weights.shape, torch.ones(1, device="cuda").shape)


def capped():
    torch.cuda.set_per_process_memory_fraction(float(sys.argv[2]))
    return take(400), take(300)


def cache_and_library():
    take(1400)
    if FIXED:
        torch.cuda.empty_cache()
    runtime = ctypes.CDLL("libcudart.so.13")
    if runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(800 * MIB)):
        raise MemoryError


def streams():
    with torch.cuda.stream(torch.cuda.Stream()):
        take(1400)
        kept = take(2)
    return kept, take(800)


def mem_pool():
    pool = torch.cuda.MemPool(use_on_oom=FIXED)
    with torch.cuda.use_mem_pool(pool):
        take(1200)
    take(800)


def graphs():
    shared = torch.cuda.graph_pool_handle() if FIXED else None
    kept = [torch.cuda.CUDAGraph() for _ in range(3)]
    for graph in kept:
        with torch.cuda.graph(graph, pool=shared):
            take(500).zero_()
    take(600)


globals()[sys.argv[1]]()
