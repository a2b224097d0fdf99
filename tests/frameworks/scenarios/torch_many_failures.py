"""Runs out of memory 1,000 times, in forward and backward passes by turns, and then trains on."""

import torch
from figures import tell_pytorchs
from torch import nn

TOO_MANY = 1 << 40


class Greedy(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor, when):
        context.when = when
        return tensor.new_empty(TOO_MANY) if when == "forward" else tensor.clone()

    @staticmethod
    def backward(context, gradient):
        return gradient.new_empty(TOO_MANY) if context.when == "backward" else gradient, None


model = nn.Linear(1024, 1024).cuda()


def step(rows, when=None):
    hidden = model(torch.ones(rows, 1024, device="cuda"))
    Greedy.apply(hidden, when).sum().backward()  # @step


caught = 0
for attempt in range(1000):
    try:
        step(16, "backward" if attempt % 2 else "forward")
    except torch.OutOfMemoryError:
        caught += 1
step(1 << 14)
after = torch.empty(1 << 20, device="cuda")  # @after
print("caught", caught)
tell_pytorchs()
