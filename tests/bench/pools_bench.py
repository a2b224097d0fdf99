"""What following a block costs in each framework's pool, on their CUDA builds and the simulator."""

from __future__ import annotations

from pathlib import Path

from measure import best, row, timed

from harness import LIBRARY, ROOT

WORK = Path(__file__).with_name("pool_work.py")
TITLES = {"jax": "JAX", "tensorflow": "TensorFlow", "cupy": "CuPy", "llama": "ggml"}


def added_ns(name: str) -> float:
    """Against the same program under `--tensors off`, which follows no blocks."""
    start = (ROOT / "dev", "sim", "--with", name, "env", f"LD_PRELOAD={LIBRARY}")
    runs = (
        timed(*start, "python", WORK, name, LD_LIBRARY_PATH="", VRAMTRACK_TENSORS=tensors)
        for tensors in ("off", "cuda")
    )
    without, followed = best(*runs, rounds=3)
    return followed - without


if __name__ == "__main__":
    unit = added_ns("torch")
    row("a PyTorch tensor, taken and returned", f"{unit:.0f} ns")
    for name, title in TITLES.items():
        added = added_ns(name)
        figure = f"{added:.0f} ns, {added / unit:.2f} x a tensor"
        row(f"a block of {title}", figure, "at most 1 x", added <= unit)
