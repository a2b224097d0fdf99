"""Trains on the CPU, and prints a digest of every bit of the result, and the weights' size."""

import hashlib

import torch
from torch import nn


class Step(torch.optim.Optimizer):
    """PyTorch's own optimizers import its compiler, which takes seconds."""

    add_param_group = torch.optim.Optimizer.add_param_group.__wrapped__

    @torch.no_grad()
    def step(self):
        for weights in self.param_groups[0]["params"]:
            mean = self.state[weights].setdefault("mean", torch.zeros_like(weights))
            weights.sub_(0.1 * mean.lerp_(weights.grad, 0.1))


torch.manual_seed(1)
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(512, 512), nn.Dropout(), nn.GELU(), nn.Linear(512, 512)).double()
optimizer = Step(model.parameters(), {})
for _ in range(3):
    batch = torch.randn(16, 512, dtype=torch.double, requires_grad=True)
    model(batch).square().mean().backward()  # @trained
    optimizer.step()
    model.zero_grad()
weights = b"".join(p.detach().numpy().tobytes() for p in model.parameters())
print(hashlib.sha256(weights).hexdigest(), len(weights))
