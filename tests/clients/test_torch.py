"""Real PyTorch on the CPU, whose allocator calls us as the CUDA one does."""

import json
import re
from pathlib import Path

import pytest

from harness import DEPS, MIB, line_of, need

USES = Path(__file__).with_name("uses_torch.py")
TRAINS = Path(__file__).with_name("trains_resnet.py")
REAL = {"LD_LIBRARY_PATH": ""}  # not the stand-in's libc10
ALL = {**REAL, "VRAMTRACK_TENSORS": "all"}


@pytest.fixture
def python():
    return need(DEPS / "torch/bin/python", "PyTorch and torchvision")


def on_line(profile, script, mark):
    place = (script.name, line_of(script, mark))
    return [s for s in profile.sites() if s["headline"] is not None and profile.place(s) == place]


def test_case_3_the_peak_is_apart_from_the_cumulative_total(box, python):
    profile = box.profile(python, USES, "repeated", **ALL, VRAMTRACK_LOG="12MiB")
    logged = f"CPU tensors: 12.0 MiB (+12.0 MiB) repeated > relu ({USES.name}:"
    assert logged in profile.text
    assert profile.stdout.split() == [str(4 * MIB), str(8 * MIB), str(12 * MIB)]
    host = profile.process["host"]["max"]
    assert host["tensors"] == 12 * MIB < host["rss"] and profile.process["devices"] == []
    [site] = on_line(profile, USES, "relu")
    figures = [site[field] for field in ("calls", "peak", "at_peak", "total")]
    assert figures == [1000, 8 * MIB, 8 * MIB, 4000 * MIB]
    assert "tensors: peak 12.0 MiB (4004.0 MiB cumulative); peak RSS" in profile.text
    row = f"8.0 MiB 67% 4000.0 MiB 1000 repeated > relu {USES.name}:{line_of(USES, 'relu')}"
    assert row in profile.text and "loop 1 12.0 MiB +4.0 MiB" in profile.text
    assert profile.advice == profile.notes == []


def test_resnet18_agrees_with_pytorchs_profiler_and_trains_as_without_us(box, python):
    plain = box.plain(python, TRAINS, **REAL)
    profile = box.profile(python, TRAINS, **ALL)
    seen = json.loads(profile.stdout)
    assert seen == json.loads(plain.stdout)
    assert seen["brief"] == [[12000, 12000], [-12000, 0]]
    assert profile.process["host"]["max"]["tensors"] == seen["peak"]
    assert sum(site["at_peak"] for site in profile.sites()) == seen["peak"]
    assert sum(site["total"] for site in profile.sites()) == seen["total"] + 4 * 6000

    assert sum(site["at_peak"] for site in on_line(profile, TRAINS, "model")) == seen["weights"]
    entries = {
        "model": "resnet18",
        "forward": "resnet.forward",
        "backward": "backward",
        "step": "adam.step",
    }
    for mark, entry in entries.items():
        sites = [site for site in on_line(profile, TRAINS, mark) if site["entry"] == entry]
        assert sum(site["total"] for site in sites) >= seen["weights"]
    # So small a batch peaks in the step. The gradients are shown at the forward line.
    shown = {
        "model": "> resnet18",
        "forward": "backward of Conv2d",
        "step": "adam.step > zeros_like",
    }
    for mark, name in shown.items():
        assert re.search(rf"{name}( \(\S+\))? {TRAINS.name}:{line_of(TRAINS, mark)} ", profile.text)
    rows = re.findall(r"backward of .*", profile.stderr)
    assert len(rows) > 1 and len(set(rows)) == len(rows)
    assert profile.advice == profile.notes == []


def test_a_kept_output_a_failure_and_the_backward_thread(box, python):
    profile = box.profile(python, USES, "mistakes", **ALL)
    assert profile.stdout == "True\n"
    [failure] = profile.process["failures"]
    assert (failure["api"], failure["bytes"], failure["device"]) == ("CPUAllocator", 1 << 60, None)
    assert profile.place(failure) == (USES.name, line_of(USES, "huge"))
    assert f"mistakes > relu ({USES.name}:{line_of(USES, 'kept')}) only grows" in profile.text
    assert all(site["forward"] for site in profile.sites(backward=True))
    assert {site["entry"] for site in profile.sites(backward=True)} >= {"AccumulateGrad"}


def test_a_forked_worker_does_not_hang_on_the_allocators_lock(box, python):
    result = box.preloaded(python, USES, "forks", 60, **ALL)
    assert (result.returncode, result.stdout) == (0, "0\n")
