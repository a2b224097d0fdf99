"""PyTorch's back ends, and its lacks of memory, on its CUDA build."""

import pytest
from catalog import figures_in
from real_frameworks import SCENARIOS

from harness import MIB, line_of


def peaks(profile):
    """Those of the tensors and of the reserve, once they have proved to be PyTorch's own."""
    [own] = figures_in(profile.stdout)
    most = profile.device["max"]
    assert (most["tensors"], most["reserved"]) == (own["peak_in_use"], own["peak_reserved"])
    return most["tensors"], most["reserved"]


@pytest.mark.parametrize("name", ["convnet", "expandable", "malloc_async"])
def test_every_back_end_gives_pytorchs_own_figures_and_names_its_pool(real, name):
    profile = real.scenario(name)
    tensors, reserved = peaks(profile)
    [torch] = profile.device["allocators"]
    assert (torch["name"], torch["peak"], torch["reserved"]) == ("torch", tensors, reserved)
    held = profile.sites(kind="allocated") + profile.sites(kind="pool_cache")
    assert {site["pool"] for site in held} == {"torch"}
    assert sum(site["at_max"] for site in profile.sites(kind="tensors")) == tensors
    native = real.scenario("convnet").device["categories"]
    for category in ("parameters", "optimizer", "activations"):
        assert 0 < profile.device["categories"][category] == pytest.approx(native[category], 0.1)


def test_a_thousand_caught_lacks_of_memory_leave_the_books_right(real):
    script = SCENARIOS / "torch_many_failures.py"
    profile = real.run("torch", script.name)
    assert profile.stdout.startswith("caught 1000\n") and peaks(profile)[0] > 3 * 64 * MIB
    assert profile.device["max"]["footprint"] == profile.book["peak"]
    failures = [f for f in profile.process["failures"] if f["api"] == "CUDACachingAllocator"]
    assert {f["pass"]: f["count"] for f in failures} == {"forward": 500, "backward": 500}
    [forward] = [failure["forward"] for failure in failures if "forward" in failure]
    assert line_of(script, "step") in [profile.process["frames"][i]["line"] for i in forward]
    after = profile.site(kind="tensors", operator="empty", total=4 * MIB)
    assert profile.place(after) == (script.name, line_of(script, "after"))
    assert "pass" not in after and "forward" not in after
    assert not any(failure["fatal"] for failure in profile.process["failures"])


def test_with_no_cache_there_is_no_pool_and_each_block_keeps_its_line(real):
    script = "import torch; kept = torch.empty(5 << 20, device='cuda')"
    profile = real.run("torch", "python", "-c", script, PYTORCH_NO_CUDA_MEMORY_CACHING=1)
    assert profile.site(kind="allocated")["pool"] is None and "pool" not in profile.text
    assert "allocated PyTorch <module> > empty <string>:1" in profile.text
