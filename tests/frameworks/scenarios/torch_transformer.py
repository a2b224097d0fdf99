"""Trains a small GPT-2 from transformers with AdamW."""

import torch
from figures import OOM, hold, tell_pytorchs, too_many
from transformers import GPT2Config, GPT2LMHeadModel

LENGTH = 512
config = GPT2Config(n_layer=4, use_cache=False)


def build_model():
    with torch.device("cuda"):
        return GPT2LMHeadModel(config)


def train_step(model, optimizer, batch_size):
    tokens = torch.randint(config.vocab_size, (batch_size, LENGTH), device="cuda")
    optimizer.zero_grad()
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()


model = build_model()
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(5):
    train_step(model, optimizer, 4)
tell_pytorchs()
hold()
if OOM:
    train_step(model, optimizer, too_many(2 * LENGTH * config.vocab_size * 4))  # @oom
