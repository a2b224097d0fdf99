"""Workers that each load the same weights, and workers that outlive their parent."""

import os
import signal

import pytest

from growing import WORKERS, advice_in, line, shown
from harness import MIB
from jobs import judged


def sum_of_peaks(profile):
    return sum(d["peak"]["footprint"] for p in profile.report["processes"] for d in p["devices"])


def test_sharing_the_weights_saves_what_the_advice_promised(box):
    copies = box.run(WORKERS, "copies")
    [advice] = advice_in(copies.report, "same_weights")
    assert advice["saves"] == 3 * 1600 * MIB and advice["text"] in copies.text
    assert "4 processes" in advice["text"] and line("weights", "workers.c") in advice["text"]
    assert shown(box).count(advice["text"]) == 1
    shared = box.run(WORKERS, "shared")
    assert sum_of_peaks(copies) - sum_of_peaks(shared) == advice["saves"]
    assert not advice_in(shared.report, "same_weights")


def test_the_worker_that_finds_no_room_is_told_of_its_siblings(box):
    profile = box.run(WORKERS, "one_too_many", SIM_CARD=8192 * MIB)
    [failure] = [item for process in profile.report["processes"] for item in process["failures"]]
    assert failure["verdict"]["cause"] == "neighbours"
    assert "other processes held 7600.0 MiB" in profile.text
    assert "4 processes on one GPU each load 1600.0 MiB, at load_model" in profile.text
    assert "Nothing was allocated or launched" not in profile.text


@pytest.mark.parametrize("scenario", ["other_models", "other_gpus", "in_turn"])
def test_look_alikes_get_no_advice(box, scenario):
    report = box.run(WORKERS, scenario, SIM_DEVICES=4).report
    assert [process["advice"] for process in report["processes"]] == [[]] * 4


def test_workers_that_outlive_their_parent_are_named(box):
    profile = box.run(WORKERS, "orphans")
    pids = [process["pid"] for process in profile.report["processes"]]
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    [advice] = advice_in(profile.report, "orphan_workers")
    assert advice["saves"] == (4 * 300 + 1600 + 1700 + 1800 + 1900) * MIB
    assert "4 processes outlived the program and still held 8200 MiB" in profile.text
    assert all(str(pid) in advice["text"] for pid in pids) and "load_model" in advice["text"]
    assert "died" not in profile.text and "4 of the processes were still running" in profile.text
    assert judged(box, "report.json", "--max-allocated", "5GiB", "--allow", "deaths")[0] == 3
