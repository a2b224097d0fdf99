"""Five ways to reserve far more than the tensors ever take. With `fixed` after its name, a case
follows its advice, unless that is a setting. Prints PyTorch's own peak of reserved bytes."""

import sys

import torch

MIB = 1 << 20
FIXED = "fixed" in sys.argv


def take(mib):
    return torch.empty(mib * MIB, dtype=torch.uint8, device="cuda")


def graphs():
    shared = torch.cuda.graph_pool_handle() if FIXED else None
    kept = {mib: torch.cuda.CUDAGraph() for mib in sorted((250, 300, 350, 400), reverse=FIXED)}
    for mib, graph in kept.items():
        with torch.cuda.graph(graph, pool=shared):
            take(mib).zero_()
    for graph in kept.values():
        graph.replay()


def streams():
    one = torch.cuda.Stream()
    for _ in range(4):
        with torch.cuda.stream(one if FIXED else torch.cuda.Stream()):
            take(400).zero_()


def record_stream():
    side = torch.cuda.Stream()
    for _ in range(4):
        block = take(400)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)  # keeps the GPU behind the CPU
            block.zero_()
        if FIXED:
            torch.cuda.current_stream().wait_stream(side)
        else:
            block.record_stream(side)
        del block


def mem_pool():
    pools = [torch.cuda.MemPool()] * 4 if FIXED else [torch.cuda.MemPool() for _ in range(4)]
    for pool in pools:
        with torch.cuda.use_mem_pool(pool):
            take(400).zero_()


def growing():
    cache = take(20)
    for _ in range(19):
        cache = torch.cat([cache, take(10)])


globals()[sys.argv[1]]()
torch.cuda.synchronize()
print(torch.cuda.max_memory_reserved())
