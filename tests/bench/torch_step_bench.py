"""What a launch-bound step of PyTorch's CUDA build pays, beside what its own snapshot adds."""

from __future__ import annotations

import contextlib
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import BENCH, row

from harness import LIBRARY, ROOT, environment

WORK = Path(__file__).with_name("torch_step_work.py")
RELEASE = "423b83e"
SETS, TURNS, STEPS = 5, 40, 5


def released_library() -> Path | None:
    """Builds the first release, which had no layers, forward lines or categories."""
    folder = BENCH / RELEASE
    library = folder / "build/lib/libvramtrack.so"
    if not library.exists():
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
        )
        if archive.returncode:
            return None  # This is no checkout, or a shallow one.
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
        for arguments in ("-S . -B build", "--build build -j 2 --target vramtrack_library"):
            subprocess.run(
                ["cmake", *arguments.split()], cwd=folder, capture_output=True, check=True
            )
    return library


def take_turns(ways: dict[str, list[str]]) -> dict[str, list[float]]:
    """One process for each way. They take turns on one core, so its slow spells hit them alike."""
    core = str(min(os.sched_getaffinity(0)))
    start = [str(ROOT / "dev"), "sim", "--with", "torch", "taskset", "-c", core, "env"]
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        processes = {
            name: stack.enter_context(
                subprocess.Popen(
                    [*start, *command],
                    cwd=folder,
                    env=environment(LD_LIBRARY_PATH="", PYTHONHASHSEED=0),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for name, command in ways.items()
        }

        def turn(process: subprocess.Popen[str], steps: int) -> float:
            assert process.stdin and process.stdout
            print(steps, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        for process in processes.values():
            turn(process, 200)  # The snapshot's ring fills, and every cache is warm.
        table = [[turn(process, STEPS) for process in processes.values()] for _ in range(TURNS)]
    return dict(zip(ways, map(list, zip(*table))))


def main() -> None:
    work = ["python", str(WORK)]
    ways = {"plain": work, "snapshot": [*work, "snapshot"]}
    libraries = {"ours": LIBRARY, "released": released_library()}
    ways |= {name: [f"LD_PRELOAD={path}", *work] for name, path in libraries.items() if path}
    # Two processes of one program differ by a percent or two, so several sets of them are timed.
    sets = [take_turns(ways) for _ in range(SETS)]

    def added(name: str) -> list[float]:
        """For each set, the share of a plain step that this way adds."""
        return [statistics.median(t / p - 1 for t, p in zip(s[name], s["plain"])) for s in sets]

    snapshot = statistics.median(added("snapshot"))
    plain = statistics.median(time for times in sets for time in times["plain"])
    row("launch-bound step, PyTorch's CUDA build", f"{1000 * plain:.2f} ms")
    row("  with _record_memory_history", f"{snapshot:+.0%}")
    for name, what in (("ours", "with vramtrack"), ("released", f"with commit {RELEASE}")):
        if name in ways:
            shares = added(name)
            ratio = statistics.median(shares) / snapshot
            figure = f"{ratio:.2f} x that ({min(shares):+.1%} to {max(shares):+.1%})"
            row(f"  {what}", figure, *(("at most 0.10 x", ratio <= 0.1) if name == "ours" else ()))


if __name__ == "__main__":
    main()
