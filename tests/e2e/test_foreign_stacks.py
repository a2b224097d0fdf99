"""On a stack that is not the thread's own, a walk does no harm and invents no frame."""

import platform
import shutil

import pytest

from harness import BUILD, MIB, ROOT, SIM, need

PROGRAM = BUILD / "tests/stacks/foreign_stacks"
SOURCES = ROOT / "tests/stacks"
RUNTIME = SIM / "libcudart.so.13"


def own_frames(profile, site, module):
    frames = [profile.process["frames"][index] for index in site["stack"]]
    names = [frame["function"] for frame in frames if frame["module"] == module]
    return [name for name in names if name not in ("allocate", "_start")]


@pytest.mark.parametrize(
    ("scenario", "calls", "frames", "cut"),
    [
        ("fibers_take_turns", 100, ["take", "fiber"], False),
        ("signal_stacks", 50, ["take", "on_signal", "signal_stacks", "main"], False),
        ("generated_code", 50, ["take", "compile_and_run", "generated_code", "main"], False),
        ("generated_code_with_no_frame", 50, ["take"], True),
    ],
)
def test_one_line_is_one_site_with_its_own_frames(box, scenario, calls, frames, cut):
    if scenario == "generated_code" and platform.machine() != "x86_64":
        frames, cut = ["take"], True  # a frame pointer does not give the stack pointer there
    profile = box.run(PROGRAM, scenario)
    site = profile.site(kind="allocated")
    assert (site["calls"], site["total"]) == (calls, calls * MIB)
    assert (own_frames(profile, site, PROGRAM.name), "stack_cut" in site) == (frames, cut)


def test_boost_fibers_that_move_between_threads(box):
    need("/usr/include/boost/context/fiber.hpp", "Boost.Context")
    source = SOURCES / "boost_fibers.cpp"
    built = box.plain("c++", "-O1", "-pthread", source, RUNTIME, "-lboost_context")
    assert built.returncode == 0, built.stderr
    profile = box.run("./a.out")
    site = profile.site(kind="allocated")
    frames = own_frames(profile, site, "a.out")
    assert site["total"] == 40 * MIB and frames[:2] == ["take", "serve"] and "main" not in frames


def test_goroutines_whose_stacks_move(box):
    go = need(shutil.which("go"), "Go")
    settings = {"CGO_LDFLAGS": RUNTIME, "GOCACHE": BUILD / "go-cache", "GOPROXY": "off"}
    built = box.plain(go, "build", "-o", "server", SOURCES / "goroutines.go", **settings)
    assert built.returncode == 0, built.stderr
    profile = box.run("./server")
    assert profile.stdout == "served\n"
    depths = {}
    for site in profile.sites(kind="allocated"):
        frames = [profile.process["frames"][index] for index in site["stack"]]
        frames = [frame.get("name", frame["function"]) for frame in frames]
        assert "take" in frames and "stack_cut" not in site
        depth = frames.count("main.descend") - 1
        depths[depth] = depths.get(depth, 0) + site["total"]
    assert depths == dict.fromkeys(range(0, 100, 20), 16 * MIB)


@pytest.mark.parametrize(("scenario", "requests"), [("switches", 80), ("server", 400)])
def test_greenlets_have_their_own_frames_and_none_from_stale_memory(box, scenario, requests):
    profile = box.scenario(f"greenlets.{scenario}")
    assert profile.stdout == f"served {requests} requests\n"
    site = profile.site(kind="allocated")
    assert site["total"] == requests * 2 * MIB and site["stack_cut"]
    frames = [profile.process["frames"][index] for index in site["stack"]]
    assert all(frame["module"] or frame.get("python") for frame in frames)
    names = [frame["function"] for frame in frames if frame.get("python")]
    assert names[names.index("take_buffer") + 1] == "handle_request"
    assert not {"_below", "<module>", "client"} & set(names)
    assert profile.device["max"]["footprint"] == profile.book["peak"]
