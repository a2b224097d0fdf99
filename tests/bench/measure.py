"""What the benchmarks share: the baseline, best-of-N timing and the table's rows."""

from __future__ import annotations

import functools
import re
import shutil
import sys
import tempfile
from collections.abc import Callable

from harness import BUILD, LIBRARY, execute

BENCH = BUILD / "tests/bench"
IDLE = {"LD_LIBRARY_PATH": BENCH / "idle"}  # the driver whose calls do nothing
OURS = {"LD_PRELOAD": LIBRARY}
ROUNDS = 3


def numbers(*arguments: object, **settings: object) -> list[float]:
    """Runs a program in an empty folder, and returns its lines that are just a number."""
    with tempfile.TemporaryDirectory() as folder:
        result = execute(arguments, folder, **settings)
    if result.returncode or "tracking has stopped" in result.stderr:
        sys.exit(f"{' '.join(map(str, arguments))} failed:\n{result.stdout}{result.stderr}")
    return [float(line) for line in re.findall(r"^-?[\d.]+(?:e[-+]\d+)?$", result.stdout, re.M)]


def best(*runs: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """The least of each. They take turns, so that a slow spell of the machine hits them alike."""
    table = [[run() for run in runs] for _ in range(rounds)]
    return [min(column) for column in zip(*table)]


def timed(*arguments: object, **settings: object) -> Callable[[], float]:
    """A run for `best`, of a program that prints its own time."""
    return lambda: numbers(*arguments, **settings)[0]


def added_to_malloc(*tool: object, sites: int = 0, **settings: object) -> float:
    """Nanoseconds that a tool adds to a malloc and a free, 32 frames deep."""
    program = (BENCH / "mallocs", sites)
    plain, tracked = best(timed(*program), timed(*tool, *program, **settings))
    return tracked - plain


@functools.cache
def heaptrack_pair_ns() -> float:
    """The unit of most targets."""
    if not shutil.which("heaptrack"):
        sys.exit("The benchmarks need heaptrack.")
    return added_to_malloc("heaptrack", DISPLAY="")


def row(what: str, figure: str, target: str = "", met: bool | None = None) -> None:
    """Prints a line of the table. With no `met`, the figure is only for scale."""
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    print(f"{what:<50} {figure:<32} {target:<26} {verdict}".rstrip(), flush=True)
