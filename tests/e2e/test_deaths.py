"""A report comes whichever way the program ends."""

import json
import mmap
import random
import shutil
import signal
import struct
import subprocess
import time
from itertools import accumulate

import pytest

from harness import LIBRARY, MIB, check_invariant, environment, flat
from jobs import CHURN, JOB, MODEL, MOVED_MODEL, judged, line

DEATHS = {
    "killed": -signal.SIGKILL,
    "crashes": -signal.SIGSEGV,
    "aborts": -signal.SIGABRT,
    "quits": 0,
    "replaced": 0,
}
CARD = {"SIM_CARD": 1200 * MIB, "SIM_NEIGHBOURS": 250 * MIB}


@pytest.mark.parametrize("death", DEATHS)
def test_run_reports_after(box, death):
    profile = box.run(JOB, death, status=DEATHS[death])
    process, kept = profile.process, profile.site(total=100 * MIB)
    assert (process["complete"], process["exit_status"]) == (False, None if DEATHS[death] else 0)
    assert process["signal"] == (-DEATHS[death] or None)
    assert profile.device["peak"]["footprint"] == 450 * MIB
    assert (kept["current"], kept["leaked"]) == (100 * MIB, None)
    assert line("job.c", "kept") in profile.text and "leaks are unknown" in profile.text


@pytest.mark.parametrize("death", DEATHS)
def test_report_reads_the_ledger_after(box, death):
    assert box.preloaded(JOB, death).returncode == DEATHS[death]
    [ledger] = box.files()
    assert ledger.suffix == ".ledger"
    for path in (ledger, "."):
        text = flat(box.command("report", path).stdout)
        assert "peak 450 MiB" in text and line("job.c", "kept") in text


def test_a_live_process_is_not_called_dead(box):
    with subprocess.Popen(
        [JOB, "waits"],
        cwd=box.path,
        env=environment(LD_PRELOAD=LIBRARY),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        assert "was still running" in flat(box.command("report", ".").stdout)
        assert judged(box, ".", "--max-allocated", "1T")[0] == 3
        process.kill()
    assert "died with no normal end" in flat(box.command("report", ".").stdout)


def test_a_report_opens_without_the_binaries(box):
    shutil.copy(MODEL, box.path / "app")
    profile = box.run("./app", 100, 60)
    shutil.copy(MOVED_MODEL, box.path / "app")
    text = box.command("report", profile.path, LD_LIBRARY_PATH="").stdout
    assert line("model.c", "weights") in text


def test_the_fatal_lack_of_memory_leads(box):
    profile = box.run(JOB, "gives_up", status=1, **CARD)
    first, last = sorted(profile.process["failures"], key=lambda failure: failure["fatal"])
    assert (first["first_oom"], first["fatal"], last["fatal"]) == (True, False, True)
    assert (first["bytes"], first["free"], first["others"]) == (900 * MIB, 550 * MIB, 250 * MIB)
    assert last["last"] == {"bytes": 200 * MIB, "free": 150 * MIB, "others": 250 * MIB}
    history = profile.site(total=400 * MIB)
    assert (history["at_oom"], history["at_last_oom"], history["current"]) == (0, 400 * MIB, 0)
    lead = profile.text[: profile.text.index("peak 800 MiB")]
    assert "ran out of memory Failed: cudaMalloc of 200.0 MiB on GPU 0, at " in lead
    assert "take_batch" in lead
    assert "150.0 MiB was free, other processes held 250.0 MiB, and this one 800.0 MiB" in lead
    assert "400.0 MiB allocated gives_up > cudaMalloc" in lead and line("job.c", "history") in lead
    assert len(profile.stderr.splitlines()) <= 30


@pytest.mark.parametrize(
    ("scenario", "status"), [("recovers", 0), ("recovers_and_fails", -signal.SIGABRT)]
)
def test_one_that_was_got_over_is_a_footnote(box, scenario, status):
    profile = box.run(JOB, scenario, status=status, **CARD)
    assert [failure["fatal"] for failure in profile.process["failures"]] == [False]
    assert "ran out of memory" not in profile.text
    assert profile.text.index("peak 600 MiB") < profile.text.index("The program went on.")


def test_200_kills_at_random_moments(box, tmp_path):
    size = [(1 + call % 7) * 1024 for call in range(30001)]
    steps = (-size[call - 1] if call % 3 == 2 else size[call] for call in range(30001))
    held = [0, *accumulate(steps)]
    most = list(accumulate(held, max))
    chance, returned = random.Random(5), {}
    counts = tmp_path / "counts"
    counts.write_bytes(bytes(16))
    with counts.open("r+b") as file, mmap.mmap(file.fileno(), 16) as done:
        for _ in range(200):
            done[:] = bytes(16)
            moment = int(10 ** chance.uniform(0, 2.7))
            env = environment(LD_PRELOAD=LIBRARY)
            with subprocess.Popen([CHURN, counts], cwd=box.path, env=env) as process:
                while sum(struct.unpack("QQ", done)) < moment and process.poll() is None:
                    time.sleep(0)
                process.kill()
            assert process.returncode == -signal.SIGKILL
            returned[process.pid] = struct.unpack("QQ", done)

    result = box.command("report", ".", "--format", "json")
    assert result.returncode == 0, result.stderr
    processes = json.loads(result.stdout)["processes"]
    assert len(processes) == 200
    for process in processes:
        check_invariant(process)
        devices = {device["ordinal"]: device for device in process["devices"]}
        for ordinal, count in enumerate(returned[process["pid"]]):
            if count:
                assert devices[ordinal]["current"]["allocated"] in held[count : count + 2]
                assert devices[ordinal]["max"]["allocated"] in most[count : count + 2]
