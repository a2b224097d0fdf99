"""The GPU suite's package, moved elsewhere and rehearsed on the simulator.

That shows that the package and the tests' own logic work. It says nothing about any GPU.
"""

import re
import subprocess

import pytest

from harness import DEPS, MIB, ROOT, SIM, execute, need

ON_THE_SIMULATOR = "(test_1 or test_2) and not static"


@pytest.fixture(scope="module")
def package(toolkit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    subprocess.run([ROOT / "scripts/package.sh", folder / "made"], check=True)
    return (folder / "made").rename(folder / "moved")


def rehearse(box, package, *arguments, **settings):
    python = need(DEPS / "python-3.10/bin/python", "Python 3.10 from conda-forge")
    settings.setdefault("PYTEST_ADDOPTS", f"--basetemp={box.path / 'runs'}")
    return execute(
        [package / "run", *arguments],
        box.path,
        PYTHON=python,
        PATH=f"{ROOT / 'tests/sim'}:/usr/bin:/bin",
        PYTEST_XDIST_WORKER="",
        LD_LIBRARY_PATH=SIM,
        SIM_DEVICES=1,
        SIM_LIVE=box.path / "live",
        SIM_LOCAL_big_local=8192,
        SIM_NODE=4096,
        **settings,
    )


def test_it_is_small_whole_and_runs_from_anywhere(box, package):
    files = [path for path in package.rglob("*") if not path.is_dir()]
    assert sum(path.stat().st_size for path in files) < 64 * MIB
    assert not any(path.is_symlink() for path in files)
    loaded = box.plain("ldd", package / "build/bin/vramtrack", LD_LIBRARY_PATH="").stdout
    outside = [
        name for name, path in re.findall(r"(\S+) => (\S+)", loaded) if str(package) not in path
    ]
    assert "libdw" in loaded and set(outside) <= {"libc.so.6", "libm.so.6"}

    result = rehearse(box, package, "-k", ON_THE_SIMULATOR)
    assert result.returncode == 0 and re.search(r"= \d\d passed, \d+ deselected", result.stdout), (
        result.stdout + result.stderr
    )

    result = rehearse(box, package, "-k", "shared and (meter or every_way)", SIM_NVML="host_pids")
    assert "= 2 passed" in result.stdout, result.stdout

    result = rehearse(box, package, "-k", "shared and every_way", SIM_ARRAY_PADDING=16 * MIB)
    assert result.returncode == 1 and "= 1 failed" in result.stdout, result.stdout

    table = (box.path / "vramtrack-gpu-results/table.md").read_text()
    assert table in result.stdout and table.startswith("# vramtrack on Simulated GPU")
    assert table.count("| every_way_to_take_memory[shared] | FAILED |") == 1
    context_and_page = f"{(300 + 2 + 8) * MIB:,}"
    row = rf"tiny_array\[shared\] \| passed( \| -){{4}}( \| {context_and_page}){{2}} \| 0 \| \d+ us"
    assert re.search(row, table), table


def test_the_pieces_have_every_test_once(box, package):
    def collected(*arguments):
        listing = rehearse(box, package, *arguments, PYTEST_ADDOPTS="--collect-only -qq").stdout
        return sorted(line for line in listing.splitlines() if "::" in line)

    everything = collected("tests/gpu")
    assert len(everything) > 60 and collected() == everything
    assert rehearse(box, package, "7").returncode == 2


def test_another_folder_is_left_alone(box, toolkit):
    (box.path / "thesis.tex").touch()
    result = box.plain(ROOT / "scripts/package.sh", ".")
    assert result.returncode == 1 and box.files() == [box.path / "thesis.tex"]
