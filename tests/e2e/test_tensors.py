"""The CUDA side of PyTorch's callback, on a stand-in for its caching allocator."""

import sys

from harness import MIB, SCENARIOS, line_of


def at(mark):
    return "tensors.py", line_of(SCENARIOS / "tensors.py", mark)


def shown(mark):
    return "{}:{}".format(*at(mark))


def test_case_1_a_tiny_tensor_costs_a_gigabyte(box):
    profile = box.scenario("tensors.tiny", CUDA_MODULE_LOADING="EAGER")
    tensor, segment = profile.site(kind="tensors"), profile.site(kind="allocated")
    assert (tensor["at_peak"], segment["at_peak"]) == (512, 2 * MIB)
    assert profile.place(tensor) == profile.place(segment) == at("tiny")
    assert profile.site(kind="code", owner="libtorch_cuda")["at_peak"] == 1200 * MIB
    assert profile.device["peak"]["footprint"] == profile.book["peak"] == 1502 * MIB
    assert "2.0 MiB of which PyTorch reserved" in profile.text
    assert "512 B of which tensors" in profile.text
    assert profile.advice == ["eager_loading"] and "Leaked" not in profile.text


def test_case_4_one_account_joins_allocated_reserved_and_nvidia_smi(box):
    profile = box.scenario("tensors.three_numbers")
    allocated, reserved, _ = map(int, profile.stdout.split())
    most = profile.device["max"]
    assert (most["tensors"], most["reserved"], most["allocated"]) == (allocated, reserved, reserved)
    assert allocated < reserved < most["footprint"] == profile.book["peak"]
    assert (
        f"{profile.book['peak'] / MIB:.1f} MiB nvidia-smi's peak "
        f"{reserved / MIB:.1f} MiB of which PyTorch reserved (max_memory_reserved) "
        f"{allocated / MIB:.1f} MiB of which tensors (max_memory_allocated); 850.0 MiB cumulative"
    ) in profile.text
    found = {profile.place(s): (s["at_peak"], s["total"]) for s in profile.sites(kind="tensors")}
    assert found == {
        at("weights"): (200 * MIB, 200 * MIB),
        at("batch"): (0, 500 * MIB),
        at("larger"): (150 * MIB, 150 * MIB),
    }
    assert profile.advice == profile.notes == [] and len(profile.stderr.splitlines()) <= 24


def test_pytorchs_profiler_gets_every_call_and_tensors_can_be_off(box):
    plain = box.plain(sys.executable, SCENARIOS / "tensors.py", "three_numbers").stdout
    assert plain.split()[2] == "21"
    assert box.scenario("tensors.three_numbers", VRAMTRACK_TENSORS="all").stdout == plain
    off = box.scenario("tensors.three_numbers", VRAMTRACK_TENSORS="off")
    assert off.stdout == plain and off.sites(kind="tensors") == []
    assert off.device["max"]["tensors"] is off.device["max"]["reserved"] is None


def test_tensors_are_unknown_under_an_allocator_that_does_not_tell(box):
    script = "import simulated, vramtrack; simulated.start(); print(vramtrack.usage('tensors'))"
    setting = {"PYTORCH_NO_CUDA_MEMORY_CACHING": 1}
    profile = box.run(sys.executable, "-c", script, **setting)
    assert profile.stdout == "Usage(current=None, peak=None)\n"
    assert profile.device["max"]["tensors"] is None


def test_tensors_are_unknown_where_memory_is_held_and_no_allocator_told_of_one(box):
    script = """
import simulated, vramtrack
simulated.start()
print(*vramtrack.usage("tensors"))
with vramtrack.phase("pluggable"):
    simulated.get({})
print(*vramtrack.usage("tensors"))
"""
    for call in ('"cuMemAlloc_v2", 2 << 20', '"cuMemAllocManaged", 2 << 20, 1'):
        profile = box.run(sys.executable, "-c", script.format(call))
        assert profile.stdout == "0 0\nNone None\n"
        [[use]] = [phase["devices"] for phase in profile.process["phases"]]
        device = profile.device
        for figures in (device["max"], device["peak"], device["current"], use["peak"]):
            assert figures["tensors"] is None


def test_the_first_tensor_makes_them_known_on_every_gpu_and_counts_against_a_limit(box):
    script = """
import ctypes, simulated, vramtrack
from vramtrack._limit import Limit
for device in (1, 0):
    simulated.start(device)
    simulated.allocate(2 << 20)
limit = Limit(0, "tensors")
limit.begin()
ctypes.CDLL("libtorch_cuda.so").torch_empty(ctypes.c_size_t(512))
print(*vramtrack.usage("tensors", 1), *(tuple(excess) for excess in limit.excesses()))
"""
    profile = box.run(sys.executable, "-c", script)
    assert profile.stdout == "0 0 (0, 'tensors', 512, 0)\n"
    assert [device["max"]["tensors"] for device in profile.process["devices"]] == [512, 0]


def test_a_reserve_far_above_the_tensors_gets_advice(box):
    profile = box.scenario("tensors.growing_batches")
    assert profile.advice == ["torch_cache"]
    assert f"reserved {sum(range(100, 190, 10))}.0 MiB more than its tensors" in profile.text
    setting = "expandable_segments:True"
    assert setting in profile.text
    assert setting not in box.scenario("tensors.growing_batches", PYTORCH_ALLOC_CONF=setting).text


def test_pytorchs_out_of_memory_error_is_a_failure(box):
    profile = box.scenario("tensors.out_of_memory", status=1, SIM_CARD=1200 * MIB)
    assert profile.stdout == "5\n"
    [failure] = [f for f in profile.process["failures"] if f["api"] == "CUDACachingAllocator"]
    assert (failure["bytes"], failure["free"], failure["device"]) == (300 * MIB, 150 * MIB, 0)
    assert profile.place(failure) == at("too_much")
    assert [f for f in profile.process["failures"] if f["fatal"]] == [failure]
    assert "ran out of memory" in profile.text and "150.0 MiB was free" in profile.text
    assert f"400.0 MiB tensors out_of_memory ({shown('model')})" in profile.text
    assert f"350.0 MiB tensors out_of_memory ({shown('retried')})" in profile.text


def test_the_backward_thread_is_named(box):
    profile = box.scenario("tensors.backward")
    site = profile.site(kind="tensors", total=30 * MIB)
    assert (site["backward"], site["headline"], site["entry"]) == (True, None, "MmBackward0")
    assert "(backward thread) > MmBackward0" in profile.text
    assert profile.notes == ["backward_thread"] and "has no Python frames" in profile.text
