"""Our own code under AddressSanitizer, UBSan, ThreadSanitizer and libFuzzer.

FUZZ_SECONDS=600 ./dev test -k fuzz  fuzzes each reader for that long, from a random seed.
"""

import json
import os
import re
import sys
import time

import pytest

import sanitized
from harness import MIB, PROGRAMS, SCENARIOS, UNSETTLED, Profile, scenarios_in
from test_accounts import check_counted_kinds
from test_stacks import PLUGINS, STRESS, check_random_shapes

# The programs and the simulator are not instrumented, and do not free what they hold.
OPTIONS = {"ASAN_OPTIONS": "detect_leaks=0", "UBSAN_OPTIONS": "print_stacktrace=1"}
RUNS = {"ledger": 300, "report": 1000, "size": 50000}


def behind(box, preload, *arguments, **settings):
    """Runs a program behind the sanitized library, and returns its profile."""
    settings = {"VRAMTRACK_COLLECTOR": box.path, "SIM_BOOKS": box.books, **OPTIONS, **settings}
    # Older sanitizers cannot start where addresses are randomized widely.
    result = box.plain("setarch", "-R", "env", f"LD_PRELOAD={preload}", *arguments, **settings)
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    assert result.returncode == 0, result.stderr
    path = box.books.with_name("report.json")
    assert box.command("report", box.path, "-o", path).returncode == 0
    for ledger in box.files("*.ledger"):
        ledger.unlink()
    books = json.loads(box.books.read_text()) if settings["SIM_BOOKS"] == box.books else {}
    return Profile(result.stdout, result.stderr, path, books)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_the_library(box, sanitizer):
    preload = sanitized.preload(sanitizer)
    for seed in (1, 2):
        arguments = (PROGRAMS / "random", seed, 8, 400, "all")
        check_counted_kinds(behind(box, preload, *arguments, VRAMTRACK_SAMPLE_MS=1))
    for name, settings in {"together": {}, "busy_at_exit": UNSETTLED, "jumps_out": {}}.items():
        assert behind(box, preload, STRESS / "threads", name, **settings).sites(kind="allocated")
    swapped = behind(box, preload, STRESS / "processes", "swap_plugins", **PLUGINS)
    assert swapped.device["max"]["allocated"] == 100 * (1024 + 2048)
    assert behind(box, preload, PROGRAMS / "runtime_shared").site(api="cudaMalloc", total=3 * MIB)
    assert behind(box, preload, PROGRAMS / "inside").process["phases"]
    if sanitizer == "thread":
        return
    check_random_shapes(behind(box, preload, STRESS / "shapes_O2", "at_random"))
    for name in scenarios_in("lifetimes"):
        script = (sys.executable, "-S", SCENARIOS / "lifetimes.py", name.split(".")[1])
        assert behind(box, preload, *script).process["complete"]


def test_the_command(box):
    folder = sanitized.build("fuzzer")
    command = ("setarch", "-R", folder / "bin/vramtrack")
    report = box.path / "solver.json"
    box.run(PROGRAMS / "solver").path.rename(report)
    formats = re.search(r"--format (\S+)", box.command("report", "--help").stdout)[1].split("|")
    for arguments in (
        *(("report", report, "--format", name) for name in formats),
        ("diff", report, report),
        ("check", report, "--baseline", report),
        ("gpus",),
    ):
        result = box.plain(*command, *arguments, **OPTIONS)
        assert (result.returncode, result.stdout) == (0, box.command(*arguments).stdout)


@pytest.mark.parametrize("reader", RUNS)
def test_fuzzed_readers(box, tmp_path, reader):
    fuzzer = ("setarch", "-R", sanitized.build("fuzzer") / "readers", "-close_fd_mask=3")
    corpus = tmp_path / "corpus"
    sanitized.seed(box, reader, corpus)
    seconds = int(os.environ.get("FUZZ_SECONDS", "0"))
    flags = ("-max_total_time=30",) if seconds else (f"-runs={RUNS[reader]}", "-seed=1")
    end = time.monotonic() + seconds
    while True:  # in rounds, because the command frees its strings only by ending
        result = box.plain(*fuzzer, *flags, "-timeout=100", corpus, READER=reader, **OPTIONS)
        done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr)
        assert result.returncode == 0 and done, result.stderr[-6000:]
        print(reader, done[0])
        assert int(done[2]) > (20 if reader == "size" else 500)
        if time.monotonic() >= end:
            break
