"""Rows spell functions as their authors do, in every language."""

import platform
import shutil
import sys

import pytest

from harness import SIM, need
from rows import SOURCES, at, built, rows_in


def test_fortran(box):
    [(_, where)] = rows_in(box.run(built(box, "grid.f90")).stderr)
    assert where.startswith("grid::refine > cuMemAlloc grid.f90:")


def test_go(box):
    go = need(shutil.which("go"), "Go")
    settings = {"CGO_LDFLAGS": f"-L{SIM} -lcuda", "GOCACHE": box.path / "cache", "GOPROXY": "off"}
    result = box.plain(go, "build", "-o", "app", SOURCES / "grid.go", **settings)
    assert result.returncode == 0, result.stderr
    box.command("run", "-o", "report.json", "--", "./app")
    text = box.command("report", "report.json").stdout
    assert rows_in(text) == [("100.0 MiB", f"main.main > C.cuMemAlloc {at('grid.go', 'take')}")]


@pytest.mark.parametrize(
    "symbol",
    [  # rustc 1.95 gives these to a trait's method, in its two schemes.
        "_ZN52_$LT$grid..Grid$LT$T$GT$$u20$as$u20$grid..Refine$GT$6refine17h27af82cd35eec76dE",
        "_RNvXCs1H627pmFMYP_4gridINtB2_4GridfENtB2_6Refine6refineB2_",
    ],
)
def test_rust(box, symbol):
    program = built(box, "engine.c")
    assert not box.plain("objcopy", "--redefine-sym", f"make_kv_cache={symbol}", program).returncode
    assert rows_in(box.run(program).stderr)[1][1].startswith("grid::Grid::refine > must_get")


@pytest.mark.parametrize("flags", ["-g -O0", "-g -O2", "-O2"])
def test_a_launch_is_at_its_own_line(box, flags):
    nvcc = need(shutil.which("nvcc"), "nvcc")
    result = box.plain(nvcc, *flags.split(), "-cudart", "shared", SOURCES / "launch.cu", "-o", "a")
    assert result.returncode == 0, result.stderr
    [(_, where)] = rows_in(box.run("./a", SIM_LAZY_AT="launch").stderr, "code")
    assert where.startswith("relax > ")
    assert where.endswith(f"smooth {at('launch.cu', 'launch')}") or "-g" not in flags


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is written for x86-64")
def test_generated_code_is_one_site_at_any_address(box):
    site = box.run(built(box, "generated.c")).site(kind="allocated")
    assert (site["calls"], site["total"]) == (50, 100 << 20)


def test_a_binding_is_the_owner_of_what_it_allocates(box):
    for package, owner in (("cuda/core", "cuda.core"), ("pycuda", "PyCUDA")):
        folder = box.path / "lib/site-packages" / package
        folder.mkdir(parents=True)
        (folder / "buffers.py").write_text(
            "import ctypes, simulated\n"
            "def allocate(size):\n"
            "    simulated.driver.cuMemAlloc_v2(ctypes.byref(ctypes.c_size_t()), size)\n"
        )
        (box.path / "app.py").write_text(
            f"import sys, simulated; sys.path.append({str(folder)!r})\n"
            "import buffers; simulated.start()\nbuffers.allocate(4 << 20)\n"
        )
        assert (
            f"allocated {owner} <module> > allocate app.py:3"
            in box.run(sys.executable, "app.py").text
        )
