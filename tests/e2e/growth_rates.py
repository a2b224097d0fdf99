"""Measures how often planted leaks are found, and how often healthy workloads raise an alarm.

python tests/e2e/growth_rates.py [FIRST_SEED [COUNT]]
"""

import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, COMMAND, LIBRARY, execute

WORKLOADS = BUILD / "tests/growth/workloads"
AT_ONCE = 100


@dataclass
class Outcome:
    seed: int
    planted: str | None  # the function that leaks
    leaked: int
    growing: dict  # the bytes of each growing site, by the functions of its stack

    @property
    def found(self):
        return sum(size for stack, size in self.growing.items() if self.planted in stack)

    @property
    def is_false_alarm(self):
        return any(self.planted not in stack for stack in self.growing)


def _growing(process):
    frames = process["frames"]
    return {
        tuple(frames[index]["function"] for index in site["stack"]): site["growth"]["bytes"]
        for site in process["sites"]
        if "growth" in site
    }


def outcomes(sort, first, count):
    """`sort` is "healthy" or "leaky"."""
    for start in range(first, first + count, AT_ONCE):
        with tempfile.TemporaryDirectory() as folder:
            command = [WORKLOADS, start, min(AT_ONCE, first + count - start), sort]
            run = execute(command, folder, LD_PRELOAD=LIBRARY, VRAMTRACK_SAMPLE_MS=0)
            assert run.returncode == 0, run.stderr
            report = execute([COMMAND, "report", Path(folder), "--format", "json"], folder)
            assert report.returncode == 0, report.stderr
        processes = {process["pid"]: process for process in json.loads(report.stdout)["processes"]}
        for seed, pid, planted, leaked in map(str.split, run.stdout.splitlines()):
            assert processes[int(pid)]["growth_known"]
            growing = _growing(processes[int(pid)])
            yield Outcome(int(seed), None if planted == "-" else planted, int(leaked), growing)


def main(first=0, count=1000):
    leaky = list(outcomes("leaky", first, count))
    missed = [(run.seed, run.planted) for run in leaky if not run.found]
    alarms = [run.seed for run in outcomes("healthy", first, count) if run.is_false_alarm]
    shares = statistics.quantiles([run.found / run.leaked for run in leaky if run.found], n=20)
    print(f"found {count - len(missed)} of {count} leaks; missed: {missed}")
    print(f"growth / leak: median {shares[9]:.2f}, 90% from {shares[0]:.2f} to {shares[-1]:.2f}")
    print(f"another site was named too in {sum(run.is_false_alarm for run in leaky)} of those runs")
    print(f"alarms on {len(alarms)} of {count} healthy runs; seeds: {alarms}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
