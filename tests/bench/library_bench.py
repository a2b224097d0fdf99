"""What the library costs a program, on a driver whose calls do nothing.

Each question that the library adds is counted, and charged at a price that users of NVIDIA's driver
have published. BESIDE=path/to/libvramtrack.so measures another build too, in turns with this one.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import (
    BENCH,
    IDLE,
    ROUNDS,
    added_to_malloc,
    best,
    heaptrack_pair_ns,
    numbers,
    row,
    timed,
)

from harness import COMMAND, LIBRARY, PROGRAMS, SIM, execute

EVENTS = BENCH / "events"
LIBRARIES = [LIBRARY, *(Path(p).resolve() for p in os.environ.get("BESIDE", "").split())]
FREE_READINGS = {"IDLE_READING_NS": 0}

# From C++, cuCtxGetCurrent takes 6 to 8 ns and cuCtxGetDevice 8 to 10
# (NVIDIA/cuda-python#1856, #1959).
THREAD_QUESTION_NS = 10
# Nothing is published for streams or pools. The nearest is cuEventQuery, at 74 to 83 ns (the same).
OBJECT_QUESTION_NS = 100
# This is inferred from the share that two such queries had in a probe (Project-HAMi/HAMi-core#243).
READING_NS = 150_000


@dataclass
class Cost:
    """What the library adds to one step."""

    own_ns: float
    thread_questions: float
    object_questions: float
    readings: float

    @property
    def calls(self) -> float:
        return self.thread_questions + self.object_questions

    @property
    def ns(self) -> float:
        return (
            self.own_ns
            + self.thread_questions * THREAD_QUESTION_NS
            + self.object_questions * OBJECT_QUESTION_NS
            + self.readings * READING_NS
        )


def added(*cases: tuple[str, int], **settings: object) -> list[list[Cost]]:
    """For each library, the cost of each case. All take turns, to share any slow spell."""
    preloads = [{}, *({"LD_PRELOAD": library} for library in LIBRARIES)]
    runs = [(case, preload) for preload in preloads for case in cases]
    rounds = [
        [numbers(EVENTS, *case, **IDLE, **preload, **settings) for case, preload in runs]
        for _ in range(ROUNDS)
    ]
    least = [min(results) for results in zip(*rounds)]
    plain, *tracked = (least[i : i + len(cases)] for i in range(0, len(least), len(cases)))
    return [
        [Cost(ours[0] - alone[0], *ours[1:]) for alone, ours in zip(plain, results)]
        for results in tracked
    ]


def rows(what: str, target: str, results: list[tuple[str, bool | None]]) -> None:
    """Prints this build's figure and whether it meets the target, and then any other build's."""
    (figure, met), *others = results
    row(what, figure, target, met)
    for figure, _ in others:
        row("    the other build", figure)


def against_heaptrack(what: str, costs: list[Cost], unit: float, most: float) -> None:
    results = [
        (f"{c.ns:,.{int(c.ns < 100)}f} ns, {c.ns / unit:.2g} x heaptrack", c.ns <= most * unit)
        for c in costs
    ]
    rows(what, f"at most {most} x", results)


def against_fewer(what: str, pairs: list[tuple[float, float]], fewer: str) -> None:
    results = [(f"{b:,.0f} ns, {b / a:.2f} x {fewer}", b <= 2 * a) for a, b in pairs]
    rows(what, "at most 2 x", results)


def for_each_library(measure: Callable[[Path], tuple[str, bool]]) -> list[tuple[str, bool | None]]:
    return [measure(library) for library in LIBRARIES]


def others() -> None:
    row("heaptrack: malloc and free, 32 frames", f"{heaptrack_pair_ns():.0f} ns")
    script = (
        "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main(0, None); ctypes.CDLL(None).fflush(None)"
    )
    host = ("-c", script, BENCH / "libmallocs_for_python.so")
    memray = (sys.executable, "-m", "memray", "run", "--quiet", "--native", "-o", "memray.bin")
    plain, tracked = best(timed(sys.executable, *host), timed(*memray, *host))
    row("memray --native: the same, called from Python", f"{tracked - plain:.0f} ns")


def pairs() -> None:
    costs = added(("pair", 1), ("sites", 1000))
    against_heaptrack(
        "allocate and free, 32 frames", [c[0] for c in costs], heaptrack_pair_ns(), 0.5
    )
    varied = added_to_malloc("heaptrack", sites=1000, DISPLAY="")
    against_heaptrack("  at any of 1,000 stacks, heaptrack too", [c[1] for c in costs], varied, 0.5)


def scale() -> None:
    for what, case, many in (
        ("100,000 sites", "sites", 100_000),
        ("1,000,000 live blocks", "live", 10**6),
    ):
        costs = added((case, 1000), (case, many))
        rows(
            f"  at any of {what}",
            "",
            [(f"{b.ns:,.0f} ns, {b.ns / a.ns:.2f} x 1,000", None) for a, b in costs],
        )


def pools() -> None:
    costs = added(("pooled", 1), ("pooled", 1000), BATCH=500)
    results = [
        (f"{one.ns:,.0f} ns, {one.calls:.0f} driver calls", one.calls <= 2) for one, _ in costs
    ]
    rows("cuMemAllocAsync and its free", "at most 2 calls", results)
    against_fewer("  with 1,000 pools", [(one.ns, many.ns) for one, many in costs], "one")


def modules() -> None:
    """The readings would hide any search among the modules, so they get a row of their own."""
    for what in ("stream", "graph"):
        costs = added((f"{what}s", 10), (f"{what}s", 2000), **FREE_READINGS)
        results = [
            (f"{few.ns / 1000:.0f} us, {few.readings:.0f} readings", None) for few, _ in costs
        ]
        rows(f"a new {what} and its end", "", results)
        own = [(few.own_ns, many.own_ns) for few, many in costs]
        against_fewer("  our own part, with 2,000 modules", own, "ten")


def slow_meter() -> None:
    def measure(library: Path) -> tuple[str, bool]:
        run = timed(
            EVENTS, "all_graphs", 1000, **IDLE, LD_PRELOAD=library, IDLE_READING_NS=5_000_000
        )
        seconds = run() / 1e9
        return f"{seconds:.2f} s", seconds <= 0.55

    rows("1,000 graphs, where a reading takes 5 ms", "about 0.5 s + 1%", for_each_library(measure))


def launches() -> None:
    costs = added(("launch", 1), ("launch", 1000))
    against_heaptrack("repeated kernel launch", [c[0] for c in costs], heaptrack_pair_ns(), 0.01)
    against_heaptrack("  among 1,000 kernels", [c[1] for c in costs], heaptrack_pair_ns(), 0.01)


def threads() -> None:
    for what, settings in (
        ("two threads at once", {}),
        ("  where a driver call takes 1 us", {"IDLE_NS": 1000, "BATCH": 2000}),
    ):
        runs = [(n, library) for library in LIBRARIES for n in (1, 2)]
        times = best(
            *(timed(EVENTS, "threads", n, **IDLE, LD_PRELOAD=p, **settings) for n, p in runs)
        )
        ratios = [one / two for one, two in zip(times[::2], times[1::2])]
        rows(what, "", [(f"{ratio:.2f} x the events of one", None) for ratio in ratios])


def start() -> None:
    empty, *times = numbers(BENCH / "starts", BENCH / "libempty_preload.so", *LIBRARIES)
    results = [
        (f"{(t - empty) / 1000:.0f} us, {t / empty:.2f} x an empty preload", None) for t in times
    ]
    rows("start of /bin/true", "", results)


def memory() -> None:
    # The second count of each is one at which the index has just doubled.
    for what, case, counts in (
        ("memory for a live block of 512 B", "small_blocks", (1_000_000, 790_000)),
        ("  of just over 2 MiB", "large_blocks", (40_000, 50_000)),
    ):
        sizes = [
            sorted(timed(EVENTS, case, n, **IDLE, LD_PRELOAD=p)() for n in counts)
            for p in LIBRARIES
        ]
        rows(what, "", [(f"{low:.0f} to {high:.0f} B", None) for low, high in sizes])
    growths = [timed(EVENTS, "growth", 20_000_000, **IDLE, LD_PRELOAD=p)() for p in LIBRARIES]
    rows("memory that 20 million events add", "", [(f"{g / 1024:.0f} KiB", None) for g in growths])


def after_lives(library: Path, lives: int) -> tuple[float, float]:
    """The resident bytes of the process, and the bytes of its report."""
    with tempfile.TemporaryDirectory() as folder:
        result = execute(
            (EVENTS, "lives", lives), folder, **IDLE, **FREE_READINGS, LD_PRELOAD=library
        )
        report = execute((COMMAND, "report", folder, "--format=json"), folder)
    return float(result.stdout.split()[0]), len(report.stdout)


def long_runs() -> None:
    sizes = [(after_lives(p, 10_000), after_lives(p, 100_000)) for p in LIBRARIES]
    for index, what in enumerate(
        ("memory after 100,000 contexts and pools", "  size of that report")
    ):
        ratios = [(long[index], long[index] / short[index]) for short, long in sizes]
        results = [(f"{size / 1024:,.0f} KiB, {r:.2f} x 10,000", r <= 1.2) for size, r in ratios]
        rows(what, "flat", results)


def report() -> None:
    def run(**settings: object) -> Callable[[], float]:
        def seconds() -> float:
            begun = time.perf_counter()
            numbers(PROGRAMS / "demo", LD_LIBRARY_PATH=SIM, **settings)
            return time.perf_counter() - begun

        return seconds

    plain, *tracked = best(run(), *(run(LD_PRELOAD=library) for library in LIBRARIES))
    rows("report at exit, small program", "", [(f"{t - plain:.3f} s", None) for t in tracked])


if __name__ == "__main__":
    parts = (
        others,
        pairs,
        scale,
        pools,
        modules,
        slow_meter,
        launches,
        threads,
        start,
        memory,
        long_runs,
        report,
    )
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
