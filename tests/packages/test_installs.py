"""Each way to install gives the whole product, which works away from the checkout."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from consumers import Metrics, pprof_top
from harness import BUILD, DEPS, MIB, ROOT, SOURCES, flat, need
from notebooks import jupyter_folders, run_notebook
from outside import Outside, check_demo, only, own_mounts, succeed, unpack
from servers import fetch, leaking, serving

FILES = (
    "include/vramtrack.h",
    "lib/cmake/vramtrack/vramtrackConfig.cmake",
    "lib/pkgconfig/vramtrack.pc",
    "share/bash-completion/completions/vramtrack",
    "share/doc/vramtrack/docs/install.md",
)
ALLOCATES = """import ctypes
driver, out = ctypes.CDLL("libcuda.so.1"), ctypes.byref(ctypes.c_void_p())
assert not (driver.cuInit(0) or driver.cuCtxCreate_v2(out, 0, 0) or driver.cuMemAlloc_v2(out, 4096))
"""
ASKS = f"""{ALLOCATES}
import vramtrack
print(vramtrack.usage("allocated").current)
from importlib.metadata import distribution
print(*(entry.value for entry in distribution("vramtrack").entry_points))
"""
WATCHES = f"""{ALLOCATES}
import os, pty, sys
child, terminal = pty.fork()
if not child:
    os.execl(sys.argv[1], "vramtrack", "top", str(os.getppid()))
screen = b""
while b"context" not in screen:
    screen += os.read(terminal, 4096)
os.write(terminal, b"q")
print(screen.decode(errors="replace"))
"""


def check_prefix(box, prefix, python=sys.executable, python_path=""):
    outside, command = Outside(box), prefix / "bin/vramtrack"
    assert [name for name in FILES if not (prefix / name).is_file()] == []
    assert only(prefix / "share/man/man1", "vramtrack.1*").stat().st_size
    check_demo(outside(command, "run", "./demo"), box.path)
    library = succeed(outside(command, "--lib")).strip()
    assert library == str(prefix / "lib/libvramtrack.so")
    check_demo(outside("./demo", LD_PRELOAD=library), box.path)
    asked = outside(command, "run", python, "-c", ASKS, PYTHONPATH=python_path)
    assert succeed(asked).split() == ["4096", "vramtrack.pytest_plugin"]
    as_module = outside(python, "-m", "vramtrack", "--lib", PYTHONPATH=python_path)
    assert succeed(as_module).strip() == library


def check_notebook(box, *command):
    """The kernel borrows ipykernel from the tests' own environment, which lacks vramtrack."""
    outside, borrowed = Outside(box), sysconfig.get_path("purelib")
    succeed(outside(*command, "kernel", "install", PYTHONPATH=borrowed, **jupyter_folders(box)))
    runs_out = "assert not driver.cuMemAlloc_v2(out, ctypes.c_size_t(1 << 40)), 'out of memory'"
    cells = run_notebook(outside, [f"%%vramtrack\n{ALLOCATES}", runs_out], PYTHONPATH=borrowed)
    assert (4096, "allocated", "In[1]:4") in [row[2:5] for row in cells[0].table("GPU 0")]
    assert "1024.0 GiB" in cells[1].text and "In[2]:1" in cells[1].text


def check_servers(box, prefix):
    command = Outside(box).command(prefix / "bin/vramtrack")
    with (
        leaking(box, prefix / "lib/libvramtrack.so") as program,
        serving(box, program.pid, command=command) as server,
    ):
        assert Metrics(box, fetch(f"{server.url}/metrics")).one("footprint_bytes") == 400 * MIB
        assert pprof_top(box, "-symbolize=none", f"{server.url}/debug/pprof/heap")[0] == 400 * MIB


def pip(box, python, *arguments, **settings):
    """The tests' own pip, which fetches nothing."""
    command = (sys.executable, "-m", "pip", "--python", python, *arguments)
    return box.plain(*command, PIP_NO_INDEX=1, PIP_NO_CACHE_DIR=1, **{"PYTHONPATH": "", **settings})


def new_environment(box, python):
    folder = box.path.parent / "environment"
    succeed(box.plain(python, "-m", "venv", "--without-pip", folder))
    return folder, folder / "bin/python"


@pytest.mark.parametrize("version", ["3.9", "free"])
def test_one_wheel_serves_every_python_and_leaves_nothing_behind(box, dist, version):
    base = need(DEPS / f"python-{version}/bin/python", f"Python {version}")
    prefix, python = new_environment(box, base)
    before = {path for path in prefix.rglob("*") if path.is_file()}
    install = (Path(sys.executable).with_name("uv"), "pip", "install", "--offline", "--no-cache")
    if version == "free":
        succeed(box.plain(*install, "--python", python, only(dist, "*.whl"), PYTHONPATH=""))
    else:
        succeed(pip(box, python, "install", only(dist, "*.whl")))
    check_prefix(box, prefix, python)
    succeed(pip(box, python, "uninstall", "--yes", "vramtrack"))
    assert {path for path in prefix.rglob("*") if path.is_file()} - {prefix / ".lock"} == before


def test_the_wheel_in_notebooks_and_servers(box, dist):
    prefix, python = new_environment(box, sys.executable)
    succeed(pip(box, python, "install", only(dist, "*.whl")))
    check_notebook(box, prefix / "bin/vramtrack")
    check_servers(box, prefix)


def build_with_pip(box, source):
    prefix, python = new_environment(box, sys.executable)
    tools = only(Path(sys.prefix), "lib/python3*/site-packages")
    # Unoptimized, for speed.
    settings = {"PYTHONPATH": tools, "SKBUILD_CMAKE_BUILD_TYPE": "None"}
    return pip(box, python, "install", "--no-build-isolation", source, **settings), prefix, python


def test_the_source_package(box, dist):
    result, prefix, python = build_with_pip(box, only(dist, "vramtrack-*[0-9].[0-9].tar.gz"))
    succeed(result)
    check_prefix(box, prefix, python)


def test_a_git_url(box):
    """Of the working tree, so that changes are tested before they are committed."""
    repository = box.path.parent / "repository"
    succeed(box.plain("git", "init", "--quiet", repository))
    git = ("git", "-C", ROOT, f"--git-dir={repository}/.git", "--work-tree=.")
    succeed(box.plain(*git, "add", "--all"))
    succeed(box.plain(*git, "-c", "user.name=t", "-c", "user.email=t@t", "commit", "-nqm", "All"))
    result, prefix, python = build_with_pip(box, f"git+file://{repository}")
    succeed(result)
    check_prefix(box, prefix, python)
    check_notebook(box, python, "-m", "vramtrack")
    check_servers(box, prefix)


def test_a_source_build_names_all_that_it_lacks(box):
    result = box.plain(
        "cmake", "-S", ROOT, "-B", ".", PKG_CONFIG_LIBDIR=box.path, PKG_CONFIG_PATH=""
    )
    assert result.returncode
    names = "libdw, libelf, jansson, zlib, ncursesw, libevent_extra, libevent_core"
    assert f"files of: {names}." in flat(result.stderr)


def test_cmake_install(box, tmp_path):
    prefix = tmp_path / "prefix"
    succeed(box.plain("cmake", "--install", BUILD, "--prefix", prefix))
    check_prefix(box, prefix, python_path=prefix / "share/vramtrack/python")


def test_the_tarball(box, dist, tmp_path):
    prefix = unpack(dist, tmp_path / "anywhere")
    check_prefix(box, prefix, python_path=prefix / "share/vramtrack/python")


def test_the_deb(box, dist, tmp_path):
    deb, root = only(dist, "*.deb"), tmp_path / "root"
    for folder in ("info", "updates"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True)
    dpkg = need(shutil.which("dpkg"), "dpkg")
    force = "--force-depends,not-root,bad-path"
    succeed(box.plain(dpkg, f"--root={root}", f"--log={tmp_path}/log", force, "--install", deb))
    check_prefix(box, root / "usr", python_path=root / "usr/lib/python3/dist-packages")


def test_a_path_with_a_space(box, dist, tmp_path):
    prefix, outside = unpack(dist, tmp_path / "my tools"), Outside(box)
    check_demo(outside(prefix / "bin/vramtrack", "run", "./demo"), box.path)
    refusal = outside(prefix / "bin/vramtrack", "--lib")
    assert (refusal.returncode, refusal.stdout) == (2, "")
    assert "cannot hold a path with a space" in refusal.stderr
    (tmp_path / "link.so").symlink_to(prefix / "lib/libvramtrack.so")
    check_demo(outside("./demo", LD_PRELOAD=tmp_path / "link.so"), box.path)
    path = f"PATH={Path(sys.executable).parent}"
    check_notebook(box, "env", path, prefix / "bin/vramtrack")


def test_the_bundled_curses_knows_the_systems_terminals(box, dist, tmp_path):
    command = unpack(dist, tmp_path / "prefix") / "bin/vramtrack"
    result = Outside(box)(command, "run", sys.executable, "-c", WATCHES, command, TERM="xterm")
    screen = succeed(result)
    assert "\x1b[?1049h" in screen  # xterm's way to its second screen


def test_on_glibc_2_28_with_no_other_library(box, dist):
    """The root holds that glibc, the tarball, and the demo and simulator, compiled for it."""
    sysroot = need(DEPS / "x86_64/x86_64-conda-linux-gnu/sysroot", "conda-forge's sysroot")
    need(dist if only(dist, "*.whl").name.endswith("x86_64.whl") else None, "an x86-64 machine")
    root = box.path
    unpack(dist, root / "opt")
    for folder in ("lib64", "proc", "dev", "tmp"):
        (root / folder).mkdir()
    for name in ("ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "librt"):
        shutil.copy(only(sysroot / "lib64", f"{name}.so.[0-9]"), root / "lib64")
    sim = ROOT / "tests/sim"
    gcc = ["gcc", f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", "-D_GNU_SOURCE", "-pthread"]
    gcc += [
        f"-I{path}" for path in (sim, ROOT / "include", ROOT / "interpose", DEPS / "x86_64/include")
    ]
    driver = ("-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcuda.so.1", *sim.glob("driver/*.c"))
    succeed(box.plain(*gcc, *driver, "-ldl", "-o", "lib64/libcuda.so.1"))
    succeed(box.plain(*gcc, "-g", SOURCES / "demo.c", "lib64/libcuda.so.1", "-o", "demo"))
    script = """mount --rbind /proc proc; mount --rbind /dev dev; PATH=$PATH:/usr/sbin
                exec chroot . /opt/bin/vramtrack run /demo"""
    check_demo(box.plain(*own_mounts(script), LD_LIBRARY_PATH=""), root)


def test_libraries_are_private_and_have_their_licences(box, dist, tmp_path):
    prefix = unpack(dist, tmp_path / "prefix")
    listing = succeed(box.plain("ldd", prefix / "bin/vramtrack"))
    loaded = {Path(os.path.normpath(path)) for path in re.findall(r"=> (\S+)", listing)}
    ours = {path for path in loaded if not re.match(r"lib(c|m|dl|rt|pthread)\.so", path.name)}
    assert ours == set((prefix / "lib/vramtrack").iterdir())
    names = {path.name.split("-vramtrack.so")[0] for path in ours}
    assert names >= {"libdw", "libjansson"}
    licences = prefix / "share/doc/vramtrack/licenses"
    for name in names | {"libiberty", "uthash"}:
        assert max(file.stat().st_size for file in (licences / name).iterdir()) > 500
        assert f"\n{name}: from " in (licences / "NOTICE").read_text()
    for file in prefix.rglob("*"):
        assert file.is_dir() or bytes(DEPS.resolve()) not in file.read_bytes(), file
