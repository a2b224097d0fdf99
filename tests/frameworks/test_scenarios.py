"""Every scenario of catalog.py, against its framework's own figures and the simulator's books."""

import re
from pathlib import Path

import pytest
from catalog import CATALOG, figures_in

from harness import MIB, line_of

OUT_OF_MEMORY = 2
# The simulator writes the books of the process that loaded it first, and these have several.
MANY_PROCESSES = ("ranks",)
# What each framework says when it runs out of memory, with the size that it wanted.
COMPLAINT = re.compile(
    r"Tried to allocate [\d.]+ GiB|Requested +: [\d.]+ GiB|trying to allocate [\d.]+GiB"
    r"|allocating [\d,]+ bytes|buffer of (?:requested )?size \d+|tensor with shape\[[\d,]+\]"
)
UNITS = {"GiB": 1 << 30, "bytes": 1, "": 1}


def in_rank_order(profile):
    processes = [process for process in profile.report["processes"] if process["devices"]]
    return sorted(processes, key=lambda process: process["rank"] or 0)


def busiest(process):
    return max(process["devices"], key=lambda device: device["max"]["allocated"])


def complaint_in(stderr):
    return COMPLAINT.search(stderr)[0]


def wanted_by(complaint):
    """The bytes that a complaint names. A shape is of 4-byte numbers."""
    if shape := re.search(r"\[(\d+),(\d+)\]", complaint):
        return 4 * int(shape[1]) * int(shape[2])
    number, unit = re.search(r"(\d[\d.,]*) ?(\w*)$", complaint).groups()
    return float(number.replace(",", "")) * UNITS[unit]


@pytest.mark.parametrize("key", CATALOG)
def test_the_peaks_are_the_frameworks_own(real, key):
    profile = real.scenario(key)
    told = figures_in(profile.stdout)
    assert len(told) == len(in_rank_order(profile)) == (2 if key == "ranks" else 1)
    for process, figures in zip(in_rank_order(profile), told):
        most = busiest(process)["max"]
        ours = {"peak_in_use": most["tensors"], "peak_reserved": most["reserved"]}
        if figures.keys() & ours.keys():
            assert figures == {name: ours[name] for name in figures}
        else:  # llama.cpp names its buffers, to a hundredth of a MiB, and ONNX Runtime nothing.
            assert most["allocated"] >= sum(figures.values()) - MIB // 50 > 0


@pytest.mark.parametrize("key", CATALOG)
def test_every_byte_has_an_owner_and_is_in_the_books(real, key):
    profile = real.scenario(key)
    for process in in_rank_order(profile):
        assert "blind_spot" not in [note["note"] for note in process["notes"]]
        for device in process["devices"]:
            assert abs(device["peak"]["unexplained"]) <= device["peak"]["footprint"] // 100
            if key not in MANY_PROCESSES:
                book = profile.books["devices"][device["ordinal"]]
                assert device["max"]["allocated"] == book["max"]["allocated"]
                assert device["max"]["footprint"] == book["peak"]


@pytest.mark.parametrize("key", CATALOG)
def test_it_prints_and_dies_the_same_without_us(real, key):
    scenario = CATALOG[key]
    plain = real.plain(scenario.framework, scenario.file, "--oom", **scenario.settings)
    failed = real.scenario(key, oom=True)
    assert plain.returncode == 1
    for profile in (failed, real.scenario(key)):
        # Keras's input pipeline and Gloo free tensors in threads, so peaks differ from run to run.
        if key in ("keras", "ranks"):
            theirs = [pytest.approx(figures, 0.02) for figures in figures_in(plain.stdout)]
            assert theirs and figures_in(profile.stdout) == theirs
        else:
            assert profile.stdout == plain.stdout
    assert complaint_in(plain.stderr) == complaint_in(failed.stderr)


@pytest.mark.parametrize("key", CATALOG)
def test_running_out_of_memory_is_told_with_its_size_and_its_line(real, key):
    profile = real.scenario(key, oom=True)
    wanted = wanted_by(complaint_in(profile.stderr))
    [(process, failure), *_] = [
        (process, failure)
        for process in profile.report["processes"]
        for failure in process["failures"]
        if failure["error"] == OUT_OF_MEMORY and failure["bytes"] == pytest.approx(wanted, 0.001)
    ]
    frames = [process["frames"][index] for index in failure["stack"]]
    if key == "llama":  # The scenario is another process.
        assert any("llama_kv_cache" in (frame["function"] or "") for frame in frames)
    else:
        places = [(Path(frame["file"]).name, frame["line"]) for frame in frames if frame["file"]]
        assert (CATALOG[key].file, line_of(CATALOG[key].path, "oom")) in places
