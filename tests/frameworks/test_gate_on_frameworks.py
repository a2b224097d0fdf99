"""`check` passes healthy real work with no flag, and gates the blocks of every allocator."""

import pytest
from catalog import CATALOG

from jobs import judged


@pytest.mark.parametrize("name", CATALOG)
def test_a_healthy_run_passes_and_is_its_own_baseline(real, box, name):
    report = real.scenario(name).path
    status, verdict = judged(
        box, report, "--max-footprint=1T", "--max-growth=0", "--baseline", report
    )
    assert status == 0, verdict


@pytest.mark.parametrize("name", ["convnet", "malloc_async", "jax", "keras", "cupy", "llama"])
def test_tensors_are_gated_for_every_allocator(real, box, name):
    profile = real.scenario(name)
    peak = profile.device["max"]["tensors"]
    assert judged(box, profile.path, "--max-tensors", peak)[0] == 0
    status, verdict = judged(box, profile.path, "--max-tensors", peak - 1)
    assert status == 1 and verdict["checks"][0]["sites"]


def test_a_pool_that_is_not_seen_into_is_no_pass(real, box):
    assert judged(box, real.scenario("onnx").path, "--max-tensors=1T")[0] == 3


def test_a_program_that_ran_out_of_memory_is_not_excused(real, box):
    report = real.scenario("convnet", oom=True).path
    status, verdict = judged(box, report, "--max-allocated=1T", "--allow=deaths")
    assert status == 3 and "ran out of memory" in str(verdict["reasons"])
