"""Merging many ranks' reports: time and memory, at 100 and at 1,024 ranks of 500 sites each."""

import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

from measure import row

from harness import COMMAND, MIB, environment, execute
from jobs import JOB

SITES, FRAMES, DEPTH = 500, 600, 24
SIZES = ("current", "peak", "at_peak", "total", "at_max", "largest")


def one_rank(folder):
    """A real report, widened to the size of a training job's."""
    execute([COMMAND, "run", "-o", "one.json", JOB, "train"], folder)
    report = json.loads((folder / "one.json").read_text())
    (folder / "one.json").unlink()
    process, chance = report["processes"][0], random.Random(1)
    frame, site = process["frames"][0], process["sites"][-1]
    process["frames"] = [
        {**frame, "function": f"model::Layer{n}::forward", "line": n + 1} for n in range(FRAMES)
    ]
    stacks = [chance.sample(range(FRAMES), DEPTH) for _ in range(SITES)]
    process["sites"] = [{**site, "stack": stack, "headline": stack[4]} for stack in stacks]
    return report


def write_ranks(folder, ranks, differing):
    report = one_rank(folder)
    process = report["processes"][0]
    for rank in range(ranks):
        process.update(rank=rank, world_size=ranks, host_id=f"{rank // 8:016x}", pid=100 + rank % 8)
        for n, site in enumerate(process["sites"]):
            size = MIB + 512 * (n + (rank * SITES if n < differing else 0))
            site.update(dict.fromkeys(SIZES, size), leaked=size)
        held = sum(site["peak"] for site in process["sites"])
        for instant in ("peak", "current", "max"):
            process["devices"][0][instant].update(footprint=held, allocated=held, context=0)
        process["devices"][0]["id"] = f"{rank:016x}"
        (folder / f"vramtrack.job.{rank}.json").write_text(json.dumps(report))


def cost(*arguments):
    """The better of two runs: CPU seconds, and peak resident MiB."""
    costs = []
    for _ in range(2):
        command = [COMMAND, *map(str, arguments)]
        child = subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert not child.returncode, command
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(costs)


def measure(what, differing):
    with tempfile.TemporaryDirectory() as few, tempfile.TemporaryDirectory() as many:
        write_ranks(Path(few), 100, differing)
        write_ranks(Path(many), 1024, differing)
        for name, arguments in (
            ("report", ["report"]),
            ("report as JSON", ["report", "--format", "json"]),
            ("check", ["check", "--max-allocated", "1T"]),
        ):
            (base, _), (seconds, memory) = cost(*arguments, few), cost(*arguments, many)
            row(
                f"{name}, 1,024 ranks, {what}",
                f"{seconds:.1f} s, {memory:.0f} MiB, {seconds / base:.1f} x 100",
                "10 s, 1 GiB, about 10 x",
                seconds <= 10 and memory <= 1024 and seconds / base <= 15,
            )


measure("a tenth of sites differ", SITES // 10)
measure("every site differs", SITES)
