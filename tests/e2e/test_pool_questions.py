"""Stream-ordered pools are seldom asked, and the peak is right all the same."""

import pytest

from harness import MIB


def test_a_pair_from_the_cache_adds_at_most_two_driver_calls(box):
    profile = box.scenario("pooled.steady_pairs", VRAMTRACK_SAMPLE_MS=0)
    assert [int(calls) <= 200 for calls in profile.stdout.split()] == [True] * 4
    assert profile.device["peak"]["footprint"] == profile.book["peak"]


@pytest.mark.parametrize("sample_ms", [0, 1])
@pytest.mark.parametrize(
    "then", ["cuCtxSynchronize", "cuMemFree_v2", "cuMemPoolTrimTo", "cuMemPoolDestroy"]
)
def test_growth_that_nobody_asked_about_is_found_before_it_goes_and_counts_once(
    box, then, sample_ms
):
    settings = {"THEN": then, "SIM_POOL_FRAGMENTS": 1, "VRAMTRACK_SAMPLE_MS": sample_ms}
    profile = box.scenario("pooled.grows_with_room_in_its_cache", **settings)
    assert profile.device["peak"]["footprint"] == profile.book["peak"] == (364 + 128 + 64) * MIB


def test_allocations_follow_the_devices_current_pool(box):
    profile = box.scenario("pooled.another_pool_becomes_current")
    assert profile.device["peak"]["footprint"] == profile.book["peak"]


@pytest.mark.parametrize("seed", range(8))
def test_the_peak_is_right_whatever_pools_do(box, seed):
    settings = {"SIM_POOL_FRAGMENTS": seed % 2, "SIM_NVML": "wsl" if seed > 5 else "process"}
    profile = box.scenario("pooled.at_random", SEED=seed, VRAMTRACK_SAMPLE_MS=1, **settings)
    assert profile.device["peak"]["footprint"] == profile.book["peak"]
