"""vramtrack.h, the Python package, phases, the log and the signal."""

import json
import re
import signal
import sys

import pytest

from harness import DEPS, GIB, MIB, PROGRAMS, ROOT, SCENARIOS, SIM, SOURCES, need

ASKING = SCENARIOS / "asking.py"
WITH_US = """active 1
allocated 0 4194304 12582912
allocated 0 4194304 4194304
nonsense 3 -1 -1
unmatched 3
report 0 now.json
closed 0
null 3 3 3
"""
WITHOUT_US = """active 0
allocated 1 -1 -1
allocated 1 -1 -1
nonsense 1 -1 -1
unmatched 1
report 1 -
closed 1
null 1 1 1
"""


def process_in(path):
    [process] = json.loads(path.read_text())["processes"]
    return process


def phases(process):
    """Each name's calls, and its peak and growth in MiB allocated."""
    return {
        phase["name"]: (
            phase["calls"],
            *(phase["devices"][0][figure]["allocated"] / MIB for figure in ("peak", "growth")),
        )
        for phase in process["phases"]
    }


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -x c++ -std=c++11"])
def test_the_header_needs_no_linking_and_is_harmless_alone(box, compiler):
    flags = ("-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-pedantic", "-Werror")
    source = (f"-I{ROOT}/include", SOURCES / "inside.c", "-x", "none", SIM / "libcudart.so.13")
    built = box.plain(*compiler.split(), *flags, *source, "-ldl")
    assert built.returncode == 0, built.stderr
    alone = box.plain("./a.out")
    assert (alone.returncode, alone.stdout, alone.stderr) == (0, WITHOUT_US, "")
    assert [file.name for file in box.files()] == ["a.out"]
    assert box.profile("./a.out").stdout == WITH_US


def test_a_name_repeated_a_million_times_is_one_row(box):
    profile = box.run(PROGRAMS / "inside")
    assert phases(profile.process) == {
        "load": (1, 12, 4),
        "scratch": (1, 12, 0),
        "step": (1_000_000, 4, 0),
        "first": (1, 4, 0),
        "second": (1, 4, -4),
    }
    assert "load 1 312.0 MiB +304.0 MiB" in profile.text
    assert profile.device["max"]["allocated"] == 12 * MIB, "a reset must not reach the report"
    now = process_in(box.path / "now.json")
    assert (now["complete"], now["devices"][0]["current"]["allocated"]) == (False, 4 * MIB)


def test_usage_by_kind_and_device(box):
    assert box.scenario("asking.usage").device["max"]["allocated"] == 8 * MIB
    assert box.scenario("asking.usage_without_a_meter", SIM_NVML="wsl").device["meter"] == "device"


@pytest.mark.parametrize("version", ["3.9", "3.14"])
def test_phases_from_python(box, version):
    python = need(DEPS / f"python-{version}/bin/python", f"Python {version}")
    profile = box.scenario("asking.phases", python)
    assert phases(profile.process) == {
        "before CUDA": (1, 0, 0),
        "function": (3, 6, 6),
        "generator": (1, 10, 4),
        "short": (1, 16, 6),
        "long": (1, 24, 14),
        "by hand: 模型\\x00\x1b": (1, 34, 10),
        "raises": (1, 134, 0),
        "left open": (1, 46, 12),
    }
    assert [phase["name"] for phase in profile.process["phases"] if phase["open"]] == ["left open"]
    assert "\x1b" not in box.command("report", "report.json", "--top", 99).stdout


def test_a_child_does_not_end_its_own_phase_for_its_parents(box):
    assert phases(box.scenario("asking.phase_across_fork").process) == {"child's": (1, 2, 2)}


def test_reports_on_demand(box):
    result = box.preloaded(sys.executable, ASKING, "reports")
    before, first, second, named, error = result.stdout.splitlines()
    assert process_in(box.path / before)["devices"] == []
    assert first != second and named == "é now.json"
    for name in (first, second, named):
        assert process_in(box.path / name)["devices"][0]["max"]["allocated"] == 2 * MIB
    assert "could not write the report" in error and "/proc/no" in result.stderr
    [last] = set(box.files()) - {box.path / name for name in (before, first, second, named)}
    assert process_in(last)["devices"][0]["max"]["allocated"] == 6 * MIB


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("usage('tensor')", "ValueError: device 0 has no kind 'tensor'; it has footprint,"),
        ("usage('allocated', 'cpu')", "it has pinned, tensors"),
        ("usage(device='gpu')", 'ordinal below 64, "cuda:N" or "cpu", not \'gpu\''),
        ("usage(device='cuda:64')", "ValueError: device must be"),
        ("block_add('pool', 0, 0, 8)", "ValueError: no block has the address 0"),
        ("block_add(b'pool', 0, 8, 8)", "TypeError: an allocator's name must be a str"),
        ("usage(device=-1)", "ValueError: device must be"),
        ("phase(print)", "TypeError: a phase's name must be a str"),
        ("report('')", "ValueError: '' is not a file's name"),
    ],
)
def test_bad_arguments_are_named(box, call, error):
    result = box.preloaded(sys.executable, "-c", f"import vramtrack; vramtrack.{call}")
    assert error in result.stderr.splitlines()[-1]


def test_without_the_preload_python_says_how_to_start(box):
    script = """import vramtrack
for _ in range(3):
    with vramtrack.phase("step"):
        vramtrack.reset_peak()
print(vramtrack.active())
vramtrack.usage()
"""
    result = box.plain(sys.executable, "-W", "always", "-c", script)
    assert result.stdout == "False\n" and result.stderr.startswith("<string>:3: RuntimeWarning")
    assert result.stderr.count("`vramtrack run -- python script.py`") == 2
    assert "NotPreloadedError" in result.stderr.splitlines()[-1] and box.files() == []


@pytest.mark.parametrize("mode", ["process", "zero", "mig", "mps", "no_device_figure"])
def test_gpus_gives_what_the_command_does_and_starts_no_cuda(box, mode):
    machine = {"SIM_NVML": mode, "SIM_NEIGHBOURS": f"{5 * GIB},7", "SIM_RESERVED": 400 * MIB}
    script = "import dataclasses as d, json, vramtrack as v\n"
    script += "print(json.dumps([d.asdict(gpu) for gpu in v.gpus()]))"
    gpus = json.loads(
        box.plain(sys.executable, "-c", script, SIM_BOOKS=box.books, **machine).stdout
    )
    assert not [name for name in json.loads(box.books.read_text())["calls"] if name[:2] == "cu"]
    listed = json.loads(box.command("gpus", "--json", **machine).stdout)["gpus"]
    assert gpus == [{key: gpu[key] for key in gpus[0]} for gpu in listed]
    if mode == "process":
        assert [(gpu["used"], gpu["free"]) for gpu in gpus] == [
            (used, 80 * GIB - used) for used in (5 * GIB, 7)
        ]
        assert [len(gpu["processes"]) for gpu in gpus] == [40, 1]


def test_gpus_without_nvml(box):
    script = "import vramtrack; vramtrack.gpus()"
    result = box.plain(sys.executable, "-c", script, SIM_NVML="absent")
    assert "NvmlError: NVML did not start (error 9)" in result.stderr


@pytest.mark.parametrize("start", ["profile", "run"])
def test_the_log_has_a_line_for_each_move(box, start):
    profile = getattr(box, start)(sys.executable, ASKING, "log", VRAMTRACK_LOG="10MiB")
    lines = re.findall(r"^vramtrack: GPU 0: (.*) \(simulated.py:\d+\)$", profile.stderr, re.M)
    assert lines == [
        "300.0 MiB (+300.0 MiB) context, attempt > cuDevicePrimaryCtxRetain",
        "312.0 MiB (+12.0 MiB) allocated, attempt > cuMemAlloc",
        "324.0 MiB (+12.0 MiB) allocated, attempt > cuMemAlloc",
        "392.0 MiB (+68.0 MiB) allocated, attempt > cuMemAlloc",
        "328.0 MiB (-64.0 MiB) allocated, attempt > cuMemAlloc",
    ]
    assert profile.stdout == "7\n"


@pytest.mark.parametrize(
    ("name", "number"), [("USR1", signal.SIGUSR1), ("RTMIN+2", signal.SIGRTMIN + 2)]
)
def test_a_signal_writes_a_report_and_the_program_goes_on(box, name, number):
    result = box.preloaded(sys.executable, ASKING, "signalled", int(number), VRAMTRACK_SIGNAL=name)
    assert result.returncode == 0 and "vramtrack: wrote " in result.stderr
    found = [process_in(file) for file in box.files("*.json")]
    assert sorted((p["devices"][0]["max"]["allocated"] / MIB, p["complete"]) for p in found) == [
        (2, False),
        (4, False),
        (6, True),
    ]


def test_no_handler_is_installed_unasked_and_the_programs_own_wins(box):
    plain = box.plain(sys.executable, ASKING, "handlers").stdout
    ours = box.profile(sys.executable, ASKING, "handlers").stdout
    assert ours == plain
    profile = box.profile(sys.executable, ASKING, "own_handler", VRAMTRACK_SIGNAL="USR1")
    assert profile.stdout == "the program's\n"
