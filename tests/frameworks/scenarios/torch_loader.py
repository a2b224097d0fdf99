"""Trains from a DataLoader whose workers are forked after CUDA has started, with pinned batches."""

import torch
from figures import OOM, hold, tell_pytorchs, too_many
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

FEATURES, BATCH = 2048, 256


def build_model():
    return nn.Sequential(nn.Linear(FEATURES, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()


def train_epoch(model, optimizer, loader, copies=1):
    for (samples,) in loader:
        batch = samples.cuda(non_blocking=True).repeat(copies, 1)
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()


model = build_model()
optimizer = torch.optim.Adam(model.parameters())
data = TensorDataset(torch.ones(8 * BATCH, FEATURES))
loader = DataLoader(data, BATCH, num_workers=2, pin_memory=True, multiprocessing_context="fork")
for _ in range(2):
    train_epoch(model, optimizer, loader)
tell_pytorchs()
hold()
if OOM:
    train_epoch(model, optimizer, loader, copies=too_many(BATCH * 4096 * 4))  # @oom
