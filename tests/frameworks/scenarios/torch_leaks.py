"""PyTorch's classic leaks, each also `mended` as the advice says, and their healthy look-alikes.

python torch_leaks.py SCENARIO [mended]

It prints the tensors' peak, as PyTorch counts it.
"""

import gc
import sys

import torch
from torch import nn

MENDED = "mended" in sys.argv
STEPS = 60
kept = []


def network(layers=2, width=1024):
    pairs = ((nn.Linear(width, width), nn.ReLU()) for _ in range(layers))
    return nn.Sequential(*(layer for pair in pairs for layer in pair)).cuda()


def batch(rows=1024):
    return torch.randn(rows, 1024, device="cuda")


def keeps_outputs():
    """The site that keeps 4 MiB a step also frees 16 MiB a step."""
    model = nn.Sequential(nn.Linear(1024, 4096), nn.ReLU(), nn.Linear(4096, 1024)).cuda()
    with torch.no_grad():
        for _ in range(STEPS):
            kept.append(model(batch()))  # @output
            if MENDED:
                kept.clear()


def keeps_outputs_with_graphs():
    """No backward pass can follow, so the graphs are kept for nothing."""
    model, total = network(), 0
    for _ in range(STEPS):
        loss = model(batch()).square().mean()  # @forward
        total += loss.item() if MENDED else loss


def fills_the_gpu():
    """Each graph takes 384 MiB, so a GPU of 3 GiB is full within seven steps."""
    model = network(24)
    while True:
        kept.append(model(batch(4096)).mean())


def retains_graphs():
    model = network()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = model(batch()).square().mean()
        loss.backward(retain_graph=True)
        kept.append(loss.item() if MENDED else loss)


def keeps_predictions():
    """The backward pass frees each graph, so the outputs would be as large without them."""
    model = nn.Linear(1024, 1024).cuda()
    for _ in range(STEPS):
        output = model(batch())
        output.square().mean().backward()
        kept.append(output)


class Clip:
    def __init__(self, frames):
        self.pixels = torch.empty(frames, 512, 512, device="cuda")  # @pixels
        self.on_done = None if MENDED else self.describe

    def describe(self):
        return self.pixels.shape


def clips(count, collect=False):
    for step in range(count):
        Clip(12 + step // 100).pixels.mul_(0.5)
        if collect:
            gc.collect(0)


def cycles():
    clips(1500)


def cycles_until_exit():
    gc.collect()
    clips(100)


def cycles_collected_at_once():
    clips(100, collect=True)


def trains():
    """Batches vary, a cache is bounded, and each epoch gathers its results and then drops them."""
    model = network(16)
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(STEPS):
        optimizer.zero_grad()
        output = model(batch(256 + step * 37 % 512))
        output.square().mean().backward()
        optimizer.step()
        kept.append(output.detach())
        del kept[:-20]
        if step % 20 == 19:
            with torch.no_grad():
                torch.cat([model(batch()) for _ in range(15)])


def one_step():
    """Weights, activations, gradients and the optimizer's state each rise layer by layer, once."""
    model = network(100, 256)
    model(torch.randn(1024, 256, device="cuda")).sum().backward()
    torch.optim.Adam(model.parameters(), foreach=False).step()


def one_forward_pass():
    kept.append(network(100, 256)(torch.randn(1024, 256, device="cuda")))


def only_builds():
    kept.append(nn.Sequential(*(nn.Linear(512, 512, device="cuda") for _ in range(100))))


def sorted_batches():
    model = network()
    with torch.no_grad():
        for step in range(STEPS):
            kept[:] = [model(batch(64 * (step + 1)))]


globals()[sys.argv[1]]()
print(torch.cuda.max_memory_allocated())
