"""Advice about frameworks' pools saves what it says. Once it is followed, the same program is the
healthy look-alike, and gets none."""

import re

import pytest

from harness import MIB
from verdicts import check_saving, only_advice


def setting_in(advice):
    return dict([re.search(r"(\w+)=([\w:,]+)", advice["text"]).groups()])


@pytest.mark.parametrize(
    ("case", "rule"),
    [
        ("growing", "torch_cache"),
        ("graphs", "graph_pools"),
        ("streams", "stream_caches"),
        ("record_stream", "delayed_frees"),
        ("mem_pool", "private_pools"),
    ],
)
def test_each_cause_of_pytorchs_cache_has_its_own_cure(real, case, rule):
    before = real.run("torch", "torch_caches.py", case)
    advice = only_advice(before, rule)
    assert ("expandable_segments" in before.text) == (case == "growing")
    settings = setting_in(advice) if case == "growing" else {}
    after = real.run("torch", "torch_caches.py", case, "fixed", **settings)
    check_saving(advice, int(before.stdout) - int(after.stdout))
    assert after.advice == []


@pytest.mark.parametrize(
    ("framework", "case", "rule"),
    [
        ("jax", "jax_small", "preallocated_pool"),
        ("tensorflow", "tensorflow_small", "preallocated_pool"),
        ("cupy", "cupy_growing", "cupy_pool"),
    ],
)
def test_a_setting_shrinks_the_pool(real, framework, case, rule):
    gpu = {"SIM_CARD": 8192 * MIB, "SIM_DEVICES": 1}
    before = real.run(framework, "pool_shortages.py", case, **gpu)
    advice = only_advice(before, rule)
    after = real.run(framework, "pool_shortages.py", case, **gpu, **setting_in(advice))
    check_saving(advice, before.book["peak"] - after.book["peak"])
    assert after.advice == []


def test_onnx_runtimes_arena_stops_rounding_up(real):
    """Nothing shows how much of the arena is in use, so no saving is promised."""
    before = real.run("onnxruntime", "pool_shortages.py", "onnx_arena")
    advice = only_advice(before, "doubling_arena")
    [option] = map("=".join, setting_in(advice).items())
    after = real.run("onnxruntime", "pool_shortages.py", "onnx_arena", option)
    assert before.book["peak"] - after.book["peak"] == pytest.approx(424 * MIB, rel=0.05)
    assert advice["saves"] is None and after.advice == []


def test_a_drivers_pool_under_pytorch_gets_no_advice(real):
    assert real.scenario("malloc_async").advice == []
