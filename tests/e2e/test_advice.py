"""Advice saves what it says when it is followed, and a healthy look-alike gets none. Rules about
frameworks' pools are followed in tests/frameworks."""

import sys

import pytest

from harness import PROGRAMS, SCENARIOS
from verdicts import check_saving, only_advice

SOURCE = SCENARIOS / "wasteful.py"


@pytest.mark.parametrize(
    ("name", "rule"),
    [("local_array", "local_memory"), ("many_blocks", "rounding"), ("keeps_a_pool", "pool_cache")],
)
def test_a_change_to_the_code_saves_what_was_promised(box, name, rule):
    before, after = (box.run(sys.executable, SOURCE, name, *more) for more in ((), ["fixed"]))
    check_saving(only_advice(before, rule), before.book["peak"] - after.book["peak"])
    assert after.advice == []


@pytest.mark.parametrize("route", ["load", "private"])
def test_lazy_loading_saves_what_was_promised(box, route):
    before, after = (
        box.run(PROGRAMS / "cases", "tiny_array", CUDA_MODULE_LOADING=mode, SIM_EAGER_AT=route)
        for mode in ("EAGER", "LAZY")
    )
    check_saving(only_advice(before, "eager_loading"), before.book["peak"] - after.book["peak"])
    assert after.advice == []


def test_kernels_inside_the_context_are_no_promise(box):
    settings = {"CUDA_MODULE_LOADING": "EAGER", "SIM_EAGER_AT": "context"}
    profile = box.run(PROGRAMS / "cases", "tiny_array", **settings)
    assert only_advice(profile, "eager_loading")["saves"] is None


@pytest.mark.parametrize(
    "name",
    [
        "small_local_array",
        "many_whole_pages",
        "keeps_a_small_pool",
        "takes_most_of_the_gpu",
        "has_few_kernels",
    ],
)
def test_a_healthy_look_alike_gets_none(box, name):
    assert box.run(sys.executable, SOURCE, name, CUDA_MODULE_LOADING="EAGER").advice == []


@pytest.mark.parametrize(
    ("settings", "advised"),
    [
        ({}, "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"),
        (
            {"PYTORCH_ALLOC_CONF": "expandable_segments:False, garbage_collection_threshold:0.6"},
            "PYTORCH_ALLOC_CONF=garbage_collection_threshold:0.6,expandable_segments:True",
        ),
        (
            {"PYTORCH_CUDA_ALLOC_CONF": "roundup_power2_divisions:[256:1,>:4]"},
            "PYTORCH_CUDA_ALLOC_CONF='roundup_power2_divisions:[256:1,>:4],expandable_segments:True'",
        ),
    ],
)
def test_the_users_own_settings_are_kept(box, settings, advised):
    profile = box.scenario("tensors.growing_batches", **settings)
    assert f"Try {advised};" in only_advice(profile, "torch_cache")["text"]


def test_a_pool_that_was_told_to_grow_is_not_told_so_again(box):
    profile = box.run(PROGRAMS / "cases", "preallocation", XLA_PYTHON_CLIENT_PREALLOCATE="False")
    assert profile.advice == []
