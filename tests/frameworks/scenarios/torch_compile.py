"""Trains a perceptron under torch.compile, whose kernels Triton really compiles."""

import torch
from figures import OOM, hold, tell_pytorchs, too_many
from torch import nn

WIDTH = 1024

# Timing rival kernels takes memory, and only in the run that finds the compiler's cache empty.
OPTIONS = {"triton.autotune_pointwise": False, "compile_threads": 1}


def build_model():
    model = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
    return torch.compile(model.cuda(), dynamic=True, options=OPTIONS)


def train_step(model, optimizer, batch_size):
    batch = torch.randn(batch_size, WIDTH, device="cuda")
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()


model = build_model()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(10):
    train_step(model, optimizer, 8192)
tell_pytorchs()
hold()
if OOM:
    train_step(model, optimizer, too_many(4 * WIDTH * 4))  # @oom
