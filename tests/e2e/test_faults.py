"""Whatever goes wrong in a run, `check` never passes it if the simulator's books were over."""

import os
import random
import re

import pytest

from harness import MIB
from jobs import STEPS, judged

FAULTS = (
    "kill",
    "kill_run",
    "slow",
    "stall",
    "silent",
    "lost_folder",
    "user",
    "disk",
    "full_report",
)


def random_steps(chance):
    """Streams matter: only the meter knows what they take."""
    steps = []
    for _ in range(chance.randint(1, 4)):
        steps.append(f"take={2 * chance.randint(1, 200)}")
        steps.append(f"streams={chance.randint(1, 60)}")
        steps += ["release"] * chance.randint(0, 1)
    return [*steps, "release"]


def inject(chance, fault, workers):
    """Changes one worker, which is a list of variables and a list of steps, or the script."""
    variables, steps = worker = chance.choice([w for w in workers if isinstance(w, tuple)])
    at = chance.randint(0, len(steps))
    if fault == "kill":
        steps.insert(at, f"signal={chance.choice([6, 9, 11, 15])}")
    elif fault == "slow":
        variables.append(f"SIM_NVML_US={chance.choice([2000, 5000])}")
    elif fault == "stall":
        variables += [f"SIM_NVML_STALL={chance.randint(1, 40)}", "SIM_NVML_STALL_MS=120"]
    elif fault == "silent":
        variables.append(f"SIM_NVML_SILENT={chance.randint(1, 40)}")
        variables += [f"SIM_NVML_SILENT_FOR={chance.randint(1, 40)}"] * chance.randint(0, 1)
    elif fault == "user" and os.geteuid() == 0:
        steps.insert(at, "nobody")
    elif fault in ("user", "disk"):
        steps.insert(at, f"disk={chance.choice([0, 4, 64])}")
    else:
        command = {
            "kill_run": "kill -KILL $PPID",
            "lost_folder": chance.choice(['rm -r "$TMPDIR"/*', 'find "$TMPDIR" -type f -delete']),
            "full_report": "prlimit --pid $PPID --fsize=512",
        }[fault]
        workers.insert(workers.index(worker) + chance.randint(0, 1), command)


def run_job(box, chance, faults):
    """Returns the script, and the highest peak in the books of any of its processes."""
    workers = [([], random_steps(chance)) for _ in range(chance.randint(1, 3))]
    for fault in faults:
        inject(chance, fault, workers)
    script = "; ".join(w if isinstance(w, str) else " ".join([*w[0], "$0", *w[1]]) for w in workers)
    temporary = box.path / "tmp"
    temporary.mkdir(exist_ok=True)
    run = ("run", "--quiet", "-o", "run.json", "sh", "-c", f"{script}; true", STEPS)
    printed = box.command(*run, TMPDIR=temporary).stdout
    return script, max(map(int, re.findall(r"peak (\d+)", printed)), default=0)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_run_that_was_over_never_passes(box, fault):
    box.command("run", "-o", "run.json", STEPS, "take=2")  # a report that would pass
    for seed in range(int(os.environ.get("FAULT_SEEDS", "12"))):
        chance = random.Random(f"{fault} {seed}")
        script, peak = run_job(box, chance, [fault, *chance.sample(FAULTS, chance.randint(0, 1))])
        flags = ("--max-footprint", max(peak - 1, 0), "--allow=deaths", "--allow=daemons")
        assert box.command("check", "run.json", *flags).returncode in (1, 2, 3), (seed, script)


def test_a_healthy_run_passes_to_the_byte(box):
    for seed in range(20):
        script, peak = run_job(box, random.Random(seed), [])
        status, verdict = judged(box, "run.json", "--max-footprint", peak)
        # On a busy machine a reading can be slow in earnest. The figure is then called a bound.
        assert status == 0 or verdict["checks"][0].get("is_bound"), (seed, script)
        assert judged(box, "run.json", "--max-footprint", 2 * peak)[0] == 0, (seed, script)


def test_a_slow_meter_does_not_invent_a_low_peak(box):
    box.run(STEPS, "streams=200", "release", SIM_NVML_US=5000)
    assert judged(box, "report.json", "--max-footprint", 699 * MIB)[0] in (1, 3)
