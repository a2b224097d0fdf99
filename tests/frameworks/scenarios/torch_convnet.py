"""Trains a small residual network with mixed precision and SGD. It also serves for each of
PyTorch's allocator back ends, which PYTORCH_CUDA_ALLOC_CONF selects."""

import torch
from figures import OOM, hold, tell_pytorchs, too_many
from torch import nn

SIDE, WIDTH, CLASSES = 112, 64, 1000


def convolution(inputs, outputs, stride=1):
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.shrink = convolution(inputs, outputs, stride=2)
        self.mix = convolution(outputs, outputs)

    def forward(self, images):
        small = self.shrink(images).relu()
        return (small + self.mix(small)).relu()


def build_model():
    blocks = [Block(WIDTH << level, WIDTH << level + 1) for level in range(3)]
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(WIDTH << 3, CLASSES)
    return nn.Sequential(convolution(3, WIDTH), nn.ReLU(), *blocks, *head).cuda()


def train_step(model, optimizer, batch_size):
    images = torch.randn(batch_size, 3, SIDE, SIDE, device="cuda")
    labels = torch.randint(CLASSES, (batch_size,), device="cuda")
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.float16):
        loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()


model = build_model()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
for _ in range(10):
    train_step(model, optimizer, 64)
tell_pytorchs()
hold()
if OOM:
    train_step(model, optimizer, too_many(WIDTH * SIDE * SIDE * 2))  # @oom
