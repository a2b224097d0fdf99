"""Serves a perceptron from CUDA graphs, one for each size of batch."""

import torch
from figures import OOM, hold, tell_pytorchs, too_many
from torch import nn

WIDTH = 1024


def load_model():
    layers = nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
    return nn.Sequential(*layers).cuda().eval()


@torch.no_grad()
def capture(model, stream, batch_size):
    batch = torch.zeros(batch_size, WIDTH, device="cuda")
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        model(batch[:8])  # cuBLAS must have started before a capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = model(batch)
    return graph, batch, result


model, stream = load_model(), torch.cuda.Stream()
graphs = [capture(model, stream, size) for size in (1024, 8192)]
for _ in range(20):
    for graph, batch, _result in graphs:
        batch.normal_()
        graph.replay()
tell_pytorchs()
hold()
if OOM:
    capture(model, stream, too_many(4 * WIDTH * 4))  # @oom
