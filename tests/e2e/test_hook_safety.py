"""Hooks that are left by an exception, run on a small stack, or meet UCX's."""

import importlib.util
import sys
from pathlib import Path

from harness import BUILD, MIB, SCENARIOS, need

STRESS = BUILD / "tests/stress"


def test_a_thread_stays_tracked_after_exceptions_pass_through_hooks(box):
    profile = box.run(STRESS / "unwinds")
    blocks = [(site["total"], site["leaked"]) for site in profile.sites(kind="allocated")]
    assert blocks == [(800 * MIB, 800 * MIB), (50 * MIB, 0), (20 * MIB, 20 * MIB)]
    code = profile.site(kind="code")
    assert (code["peak"], code["estimate"]) == (8 * MIB, False)
    assert profile.device["peak"]["footprint"] == profile.book["peak"]
    assert not profile.process["failures"]
    assert box.command("check", profile.path, "--max-allocated", "200MiB").returncode == 1


def test_a_hook_takes_little_of_the_programs_stack(box):
    def used(output):
        return {name: int(size) for name, size in map(str.split, output.splitlines())}

    alone = used(box.plain(STRESS / "small_stacks", LD_BIND_NOW=1).stdout)
    profile = box.profile(STRESS / "small_stacks", LD_BIND_NOW=1)
    assert profile.device["peak"]["footprint"] == profile.book["peak"] and len(alone) == 8
    for name, size in used(profile.stdout).items():
        # The first two make the ledger's file and load NVML, which the C library needs room for.
        assert size - alone[name] <= (6 << 10 if name in ("init", "first_context") else 3 << 10)


def test_ucx_patches_nvidias_driver_and_both_of_us_see_each_call(box, real_driver):
    package = importlib.util.find_spec("libucx")
    folder = need(package and Path(package.origin).parent / "lib", "the package libucx-cu13")
    program = (sys.executable, SCENARIOS / "beside_ucx.py", folder)
    settings = {**real_driver, "LD_LIBRARY_PATH": f"{real_driver['LD_LIBRARY_PATH']}:{folder}"}
    profile = box.profile(*program, **settings)
    assert profile.stdout == box.plain(*program, **settings).stdout == "0 [4096, 8192]\n"
    failures = [failure["api"] for failure in profile.process["failures"]]
    assert failures == ["cuInit", "cuMemFree", "cuMemFree"]
