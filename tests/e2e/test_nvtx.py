"""NVTX ranges as phases, through NVIDIA's own headers and Python package."""

import sys

import pytest

from harness import MIB, ROOT, SIM

RANGES, TOOL = (ROOT / f"tests/inside/{name}.c" for name in ("ranges", "other_tool"))


@pytest.fixture
def build(box, toolkit):
    def run(output, *arguments):
        libraries = (SIM / "libcudart.so.13", f"-Wl,-rpath-link={SIM}", "-pthread", "-ldl")
        built = box.plain("cc", f"-I{toolkit}/include", "-o", output, *arguments, *libraries)
        assert built.returncode == 0, built.stderr
        return box.path / output

    return run


def growth(profile):
    phases = profile.process["phases"]
    assert not any(phase["open"] for phase in phases)
    return {phase["name"]: phase["devices"][0]["growth"]["allocated"] / MIB for phase in phases}


def test_every_sort_of_range_is_a_phase(box, build):
    program = build("ranges", RANGES)
    profile = box.profile(program)
    assert growth(profile) == {
        "text": 2,
        "größe": 4,
        "event": 6,
        "(unnamed)": 6,
        "solver: factor": 8,
        "across threads": 10,
        "deep": 12,
    }
    assert profile.stdout == box.plain(program).stdout
    assert growth(box.profile(program, VRAMTRACK_NVTX="off")) == {}


@pytest.mark.parametrize("route", ["variable", "in_the_program", "in_a_library"])
def test_another_tool_is_never_displaced(box, build, route):
    shared, linked, settings = ("-shared", "-fPIC"), (RANGES, TOOL, "-DLINKED"), {}
    if route == "variable":
        program = build("ranges", RANGES)
        settings["NVTX_INJECTION64_PATH"] = build("tool.so", TOOL, *shared)
    elif route == "in_the_program":
        program = build("ranges", *linked)
    else:
        program = build("ranges", build("libranges.so", *linked, *shared))
    profile = box.profile(program, **settings)
    assert profile.stdout.startswith("the other tool\n") and growth(profile) == {}
    assert profile.device["max"]["allocated"] == 56 * MIB


def test_a_tool_that_is_merely_loaded_is_not_started(box, build):
    tool = build("libtool.so", TOOL, "-shared", "-fPIC")
    library = build("libranges.so", RANGES, "-shared", "-fPIC", "-Wl,--no-as-needed", tool)
    profile = box.profile(build("ranges", library))
    assert "the other tool" not in profile.stdout and growth(profile)["text"] == 2


def test_the_python_package_of_nvtx(box):
    script = """
import os, nvtx, simulated
simulated.start()
with nvtx.annotate("load", domain="data", payload=3):
    simulated.allocate(2 << 20)
@nvtx.annotate()
def step():
    simulated.allocate(4 << 20)
step(), step()
os.system("env | grep -c ^NVTX")
"""
    profile = box.profile(sys.executable, "-c", script)
    assert growth(profile) == {"data: load": 2, "step": 8}
    assert profile.stdout == "0\n"


LIBRARY_DOMAINS = """
import nvtx, simulated
simulated.start()
for domain in ("CCCL", "solver"):
    with nvtx.annotate("step", domain=domain):
        simulated.allocate(2 << 20)
"""


def test_a_librarys_own_ranges_are_phases_only_on_request(box):
    program = (sys.executable, "-c", LIBRARY_DOMAINS)
    assert growth(box.profile(*program)) == {"solver: step": 2}
    everything = box.profile(*program, VRAMTRACK_NVTX="all")
    assert growth(everything) == {"CCCL: step": 2, "solver: step": 2}
