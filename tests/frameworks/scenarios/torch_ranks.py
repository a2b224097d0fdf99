"""Trains with DistributedDataParallel in two processes, on two GPUs if there are two. Rank 1 has
the larger batch. They print their figures in the order of their ranks."""

import os
import subprocess
import sys
import tempfile

from figures import OOM, hold, tell_pytorchs, too_many

RANKS, WIDTH = 2, 2048


def launch():
    """Starts the ranks as torchrun would, but has them meet in a file and on the loopback."""
    with tempfile.TemporaryDirectory() as folder:
        shared = {"WORLD_SIZE": str(RANKS), "MEETING": folder, "GLOO_SOCKET_IFNAME": "lo"}
        ranks = [
            subprocess.Popen(
                [sys.executable, *sys.argv],
                env={**os.environ, **shared, "RANK": rank, "LOCAL_RANK": rank},
            )
            for rank in map(str, range(RANKS))
        ]
        sys.exit(max(abs(rank.wait()) for rank in ranks))


if "MEETING" not in os.environ:
    launch()

import torch  # noqa: E402
from torch import distributed, nn  # noqa: E402


def build_model():
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)).cuda()
    # Checking that the ranks' models agree would take kernels. The seed makes them agree.
    return nn.parallel.DistributedDataParallel(model, init_sync=False)


def train_step(model, optimizer, batch_size):
    batch = torch.randn(batch_size, WIDTH, device="cuda")
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()


rank = int(os.environ["RANK"])
torch.manual_seed(0)
torch.cuda.set_device(rank % torch.cuda.device_count())
meeting = f"file://{os.environ['MEETING']}/store"
distributed.init_process_group("gloo", meeting, rank=rank, world_size=RANKS)
model = build_model()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(5):
    train_step(model, optimizer, 4096 << rank)
for turn in range(RANKS):
    if turn == rank:
        tell_pytorchs()
        hold()
    distributed.barrier()
if OOM and rank == 1:
    train_step(model, optimizer, too_many(2 * WIDTH * 4))  # @oom
distributed.destroy_process_group()
