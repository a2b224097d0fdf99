"""Pools and labels that need no framework from PyPI: the program's own, Kokkos and RMM."""

import sys

import pytest

from harness import GIB, MIB, ROOT, SIM, SOURCES, flat, need

POOLS = ROOT / "tests/pools"
RUNTIME = (SIM / "libcudart.so.13", f"-Wl,-rpath-link={SIM}", "-ldl")


def build(box, compiler, *arguments, output="program"):
    built = box.plain(compiler, "-g", "-o", output, *arguments)
    assert built.returncode == 0, built.stderr
    return box.path / output


def by_label(profile, field, **wanted):
    return {site.get("label"): site[field] for site in profile.sites(**wanted)}


@pytest.fixture
def arena(box):
    return build(box, "cc", f"-I{ROOT}/include", POOLS / "arena.c", *RUNTIME)


def test_a_pool_of_the_programs_own(box, arena):
    profile = box.run(arena)
    assert profile.stdout == "tensors 48 72\nreserved 256 256\n3 3 3\n"
    assert by_label(profile, "at_max", allocator="arena") == {
        "mesh": 40 * MIB,
        "halo": 24 * MIB,
        None: 8 * MIB,
    }
    [pool] = profile.device["allocators"]
    assert (pool["name"], pool["peak"], pool["reserved"]) == ("arena", 72 * MIB, 256 * MIB)
    assert profile.site(kind="allocated")["pool"] == "arena"
    assert not any(site["leaked"] for site in profile.sites())
    assert box.command("check", "--max-tensors", "72MiB", "report.json").returncode == 0
    assert box.command("check", "--max-tensors", "71MiB", "report.json").returncode == 1


def test_the_calls_do_nothing_without_the_preload_or_with_tensors_off(box, arena):
    assert box.plain(arena).stdout == "tensors 0 0\nreserved 0 0\n1 1 1\n"
    profile = box.run(arena, VRAMTRACK_TENSORS="off")
    assert profile.sites(kind="tensors") == [] and profile.device["max"]["tensors"] is None


def test_blocks_go_with_a_segment_that_is_freed_whole(box, arena):
    assert box.run(arena, "free").stdout.endswith("tensors 0 72\n")


def test_a_program_built_with_the_first_releases_header(box):
    program = build(box, "cc", f"-I{POOLS}/released", SOURCES / "inside.c", *RUNTIME)
    assert box.profile(program).stdout.startswith("active 1\nallocated 0 4194304 12582912\n")


OWN_IN_PYTHON = """
import simulated, vramtrack
simulated.start()
base = simulated.allocate(64 << 20)
for index in range(%d):
    vramtrack.block_add("slabs", "cuda:0", base + 4096 * index, 4096, f"slab {index}")
vramtrack.block_remove("slabs", base)
print(*vramtrack.usage("tensors", "cuda:0"), vramtrack.usage("reserved").peak)
"""


def test_a_pool_in_python(box):
    profile = box.run(sys.executable, "-c", OWN_IN_PYTHON % 3)
    assert profile.stdout == f"8192 12288 {64 * MIB}\n"
    site = profile.site(label="slab 2")
    assert (site["allocator"], profile.headline(site)["line"]) == ("slabs", 6)


def test_labels_are_capped_and_every_byte_stays_counted(box):
    profile = box.run(sys.executable, "-c", OWN_IN_PYTHON % 5000)
    sizes = by_label(profile, "at_max", kind="tensors")
    assert sum(sizes.values()) == 5000 * 4096 and sizes["(other labels)"] == (5000 - 4096) * 4096
    assert "label_limit" in profile.notes


def test_a_pool_that_cannot_be_followed_warns_and_the_program_goes_on(box):
    script = "import vramtrack; vramtrack.block_add('jax', 0, 8, 8); print('on')"
    result = box.preloaded(sys.executable, "-c", script)
    assert result.stdout == "on\n" and "cannot follow the pool 'jax'" in result.stderr
    alone = box.plain(sys.executable, "-c", script)
    assert (alone.stdout, alone.stderr) == ("on\n", "")


def test_kokkos_labels_its_views_and_yields_to_the_users_tool(box):
    headers = need("/usr/include/trilinos/Kokkos_Core.hpp", "libtrilinos-kokkos-dev").parent
    views = build(
        box, "c++", f"-I{headers}", POOLS / "views.cpp", "-ltrilinos_kokkoscore", *RUNTIME
    )
    profile = box.run(views, VRAMTRACK_TENSORS="all")
    on_device = {"positions": 24 * MIB + 128, "forces": 12 * MIB + 128, "scratch": 50 * MIB + 128}
    assert by_label(profile, "at_peak", kind="allocated") == on_device
    assert by_label(profile, "leaked", kind="allocated") == {**on_device, "scratch": 0}
    assert by_label(profile, "at_max", allocator="kokkos") == {"density": 6 * MIB, "flux": 10 * MIB}
    assert "positions" in profile.text and profile.stdout == box.plain(views).stdout
    assert box.run(views).sites(kind="tensors") == []
    assert set(by_label(box.run(views, VRAMTRACK_TENSORS="off"), "peak")) == {None}

    tool = build(box, "cc", "-shared", "-fPIC", POOLS / "kokkos_tool.c", output="tool.so")
    for arguments, settings in (
        ((), {"KOKKOS_PROFILE_LIBRARY": tool}),
        ((f"--kokkos-tools-library={tool}",), {}),
        (("own",), {}),
    ):
        profile = box.run(views, *arguments, **settings)
        assert "forces" in profile.stdout and set(by_label(profile, "peak")) == {None}
        assert profile.stdout == box.plain(views, *arguments, **settings).stdout


def test_a_kokkos_without_its_setters_loads_us_and_a_stripped_one_is_left_alone(box):
    program = build(box, "cc", POOLS / "loads_tool.c", *RUNTIME)
    assert box.run(program).site(kind="allocated")["label"] == "velocity"
    box.plain("strip", program)
    stripped = box.run(program)
    assert "label" not in stripped.site(kind="allocated") and "closed_pool" in stripped.notes


def test_only_kokkos_is_offered_a_tool(box):
    script = "import ctypes; print(ctypes.CDLL(None).getenv(b'KOKKOS_TOOLS_LIBS'))"
    assert box.preloaded(sys.executable, "-c", script).stdout == "0\n"


def test_rmms_pool_is_named_with_its_setting_and_is_no_leak(box):
    profile = box.run(build(box, "c++", POOLS / "rmm.cpp", *RUNTIME))
    assert {s["pool"]: (s["peak"], s["leaked"]) for s in profile.sites(kind="allocated")} == {
        "rmm": (8 * GIB, 0),
        None: (64 * MIB, 64 * MIB),
    }
    assert "RMM's pool" in profile.text and "initial_pool_size" in flat(profile.stderr)


def test_a_library_that_loads_the_driver_in_its_own_cuinit(box):
    library = build(box, "cc", "-shared", "-fPIC", POOLS / "lazy_driver.c", "-ldl")
    script = f"import ctypes; print(ctypes.CDLL('{library}').start())"
    assert box.preloaded(sys.executable, "-c", script).stdout == "0\n"
