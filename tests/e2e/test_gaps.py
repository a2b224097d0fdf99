"""A meter that is slow, stalls or goes silent gives a right peak, or says that it has a bound."""

import pytest

from harness import MIB, SCENARIOS

READINGS = "nvmlDeviceGetComputeRunningProcesses_v2"
SLOW = {"SIM_NVML_US": 20000, "VRAMTRACK_SAMPLE_MS": 0}


def is_exact(profile):
    peak = profile.device["peak"]["footprint"]
    return "peak_is_bound" not in profile.device and peak == profile.book["peak"]


def test_one_reading_before_the_first_release_finds_the_peak(box):
    profile = box.scenario("gaps.streams_come_and_go", **SLOW)
    assert is_exact(profile) and profile.book["peak"] == 700 * MIB
    streams = profile.site(kind="objects")
    assert (streams["at_peak"], streams["calls"], streams["estimate"]) == (400 * MIB, 200, True)
    assert profile.device["current"]["footprint"] == 300 * MIB
    assert profile.device["current"]["unexplained"] == 0
    assert "slow_meter" in profile.notes and "peak_bound" not in profile.notes


def test_a_fast_meter_leaves_no_gap(box):
    profile = box.scenario("gaps.streams_come_and_go")
    assert is_exact(profile) and not profile.site(kind="objects")["estimate"]
    assert not {"slow_meter", "silent_meter", "peak_bound"} & set(profile.notes)


def test_large_windows_stay_within_the_budget_and_the_peak_is_a_lower_bound(box):
    profile = box.scenario("gaps.graphs_come_and_go", **SLOW)
    assert profile.books["calls"][READINGS] < 50  # half a second is 25, and all would be 4,000
    assert profile.book["peak"] == 800 * MIB > profile.device["peak"]["footprint"]
    assert (profile.device["peak_is_bound"], profile.device["at_most"]) == (True, None)
    assert "peak_bound" in profile.notes


def test_a_gap_in_which_only_blocks_are_freed_has_an_upper_bound(box):
    settings = {"SIM_NVML_SILENT": 3, "SIM_NVML_SILENT_FOR": 20, "VRAMTRACK_SAMPLE_MS": 0}
    profile = box.scenario("gaps.block_is_freed_in_silence", **settings)
    assert profile.book["peak"] == (300 + 6 * 2 + 100) * MIB
    assert profile.device["peak"]["footprint"] == 400 * MIB
    assert 412 * MIB <= profile.device["at_most"] <= (300 + 16 * 2 + 100) * MIB
    assert {"silent_meter", "peak_bound"} <= set(profile.notes)


def test_memory_that_went_unread_is_not_counted_into_a_later_peak(box):
    profile = box.scenario("gaps.block_follows_unread_releases", **SLOW)
    assert profile.device["peak"]["footprint"] == profile.book["peak"] == 700 * MIB


def test_a_process_that_is_killed_in_a_gap_has_a_lower_bound(box):
    program = ("python3", SCENARIOS / "gaps.py", "killed_in_a_gap")
    device = box.run(*program, status=-9, **SLOW).device
    assert (device["peak_is_bound"], device["at_most"]) == (True, None)


def test_a_meter_that_stays_silent_gives_a_lower_bound(box):
    profile = box.scenario("gaps.modules", SIM_NVML_SILENT=8)
    assert profile.device["peak"]["footprint"] < profile.book["peak"]
    assert (profile.device["peak_is_bound"], profile.device["at_most"]) == (True, None)
    assert "silent_meter" in profile.notes


def test_a_meter_that_comes_back_settles_the_peak(box):
    profile = box.scenario("gaps.modules", SIM_NVML_SILENT=8, SIM_NVML_SILENT_FOR=10)
    assert is_exact(profile) and "silent_meter" in profile.notes


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("modules", {"SIM_NVML_STALL": 4, "SIM_NVML_STALL_MS": 600, "VRAMTRACK_SAMPLE_MS": 0}),
        ("samples_go_on", {"SIM_NVML_STALL": 3, "SIM_NVML_STALL_MS": 600}),
        ("modules", {"SIM_NVML": "twice"}),
        ("nvml_is_shut_down", {}),
    ],
)
def test_one_stall_a_doubled_entry_or_a_shutdown_costs_nothing(box, name, settings):
    profile = box.scenario(f"gaps.{name}", **settings)
    assert is_exact(profile) and profile.device["meter"] == "process"
    assert profile.device["max"]["unexplained"] == 0
    assert not {"slow_meter", "silent_meter"} & set(profile.notes)


@pytest.mark.parametrize("seed", range(12))
def test_the_true_peak_lies_between_the_bounds(box, seed):
    silent = {"SIM_NVML_SILENT": 3 + 7 * seed, "SIM_NVML_SILENT_FOR": 5 + 9 * seed}
    fault = silent if seed % 3 else {"SIM_NVML_US": 8000}
    profile = box.scenario("gaps.at_random", SEED=seed, VRAMTRACK_SAMPLE_MS=seed % 2, **fault)
    peak, truth = profile.device["peak"]["footprint"], profile.book["peak"]
    assert peak <= truth <= (profile.device.get("at_most", peak) or truth)
