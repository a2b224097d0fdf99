"""Rows split where their stacks part, and every view has the same ones."""

import json
import re
import sys

import pytest

from harness import MIB, flat
from jobs import edit
from rows import at, blocks_in, built, rows_in, shown

ENGINE = [
    ("900.0 MiB", f"load_weights > must_get {at('engine.c', 'weights')}"),
    ("300.0 MiB", f"make_kv_cache > must_get {at('engine.c', 'cache')}"),
    ("180.0 MiB", f"scratch_get > must_get {at('engine.c', 'scratch')}"),
]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_wrapper_gives_way_to_its_callers(box, level):
    profile = box.run(built(box, "engine.c", level))
    assert rows_in(profile.stderr) == ENGINE
    stored = {profile.headline(site)["function"] for site in profile.sites(kind="allocated")}
    assert stored == {"must_get"}


def test_a_function_with_lines_of_its_own_is_no_wrapper(box):
    assert rows_in(box.run(built(box, "engine.c"), "grids").stderr) == [
        (f"{size}.0 MiB", f"make_grid > cuMemAlloc {at('engine.c', mark)}")
        for size, mark in ((120, "cells"), (60, "edges"), (30, "faces"))
    ]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_class_and_its_allocator_give_way(box, level):
    assert rows_in(box.run(built(box, "classes.cpp", level)).stderr) == [
        ("400.0 MiB", f"Solver::assemble > gpu::Buffer {at('classes.cpp', 'matrix')}"),
        ("200.0 MiB", f"precondition > gpu::Buffer {at('classes.cpp', 'factors')}"),
        ("100.0 MiB", f"Solver::assemble > gpu::Buffer {at('classes.cpp', 'indexes')}"),
    ]


def test_skip_names_the_caller_and_changes_nothing_that_is_stored(box):
    box.run(built(box, "engine.c"))
    attention = ("180.0 MiB", f"attention > scratch_get {at('engine.c', 'attention')}")
    for pattern in ("scratch_get", "scratch_*"):
        assert rows_in(shown(box, "report.json", "--skip", pattern)) == [*ENGINE[:2], attention]
    plain = shown(box, "report.json", "--format", "json")
    assert shown(box, "report.json", "--format", "json", "--skip", "scratch_get") == plain

    everything = rows_in(shown(box, "report.json", "--skip", "*"))
    assert sum(float(size.split()[0]) for size, _ in everything) == 1380
    result = box.command("report", "report.json", "--skip", "scrach_get")
    assert "'scrach_get' matches no frame" in result.stderr and rows_in(result.stdout) == ENGINE


def test_every_view_has_the_same_rows(box):
    box.run("true").path.rename(box.path / "nothing.json")
    box.run(built(box, "engine.c"))
    box.preloaded(built(box, "engine.c", "-DKILLED", name="killed"))
    [ledger] = box.files("*.ledger")
    views = [
        ("report", "report.json", "--leaks"),
        ("report", "report.json", "--stacks"),
        ("report", "report.json", "--at", "end"),
        ("report", "report.json", "--format", "markdown"),
        ("diff", "nothing.json", "report.json"),
        ("check", "report.json", "--max-allocated", "1MiB"),
        ("top", ledger),
    ]
    for view in views:
        text = flat(box.command(*view).stdout)
        for size, where in ENGINE:
            assert re.search(f"{size}[^>]* {re.escape(where)}", text), view
        assert "attention > scratch_get" in box.command(*view, "--skip", "scratch_get").stdout, view


PACKAGE = """
from simulated import MIB, allocate

def attend():
    allocate(300 * MIB)

def widen():
    allocate(200 * MIB)

def forward(layers):
    if "attend" in layers:
        attend()
    widen()

def model(*layers):
    forward(layers)
"""


def uses_package(box, call):
    """A script whose one line calls an installed package."""
    folder = box.path / "lib/site-packages"
    (folder / "zoo").mkdir(parents=True)
    (folder / "zoo/__init__.py").write_text("")
    direct = PACKAGE.replace("allocate(", "driver.cuMemAlloc_v2(out, size(").replace(
        "* MIB)", "* MIB))"
    )
    head = "import ctypes\nfrom simulated import driver\n"
    head += "size = ctypes.c_size_t; out = ctypes.byref(size())"
    (folder / "zoo/net.py").write_text(head + direct)
    (box.path / "train.py").write_text(
        f"import sys, simulated; sys.path.append({str(folder)!r})\n"
        f"import zoo.net; simulated.start()\nzoo.net.{call}\n"
    )
    return box.run(sys.executable, "train.py")


def test_a_line_that_calls_a_library_is_split_inside_it(box):
    assert rows_in(uses_package(box, "model('attend')").stderr) == [
        ("300.0 MiB", "forward (net.py:14) train.py:3"),
        ("200.0 MiB", "forward (net.py:15) train.py:3"),
    ]
    for pattern in ("zoo", "zoo.net", "zoo/*.py"):
        assert rows_in(shown(box, "report.json", "--mine", pattern)) == [
            ("300.0 MiB", "attend > cuMemAlloc zoo/net.py:7"),
            ("200.0 MiB", "widen > cuMemAlloc zoo/net.py:10"),
        ]


def test_a_library_whose_stacks_do_not_part_is_one_row(box):
    assert rows_in(uses_package(box, "model()").stderr) == [
        ("200.0 MiB", "<module> > model train.py:3")
    ]


POOLS = """
import vramtrack
from simulated import MIB, allocate, start
start()
cache, work = allocate(400 * MIB), allocate(100 * MIB)
vramtrack.block_add("pages", 0, cache, 120 * MIB, "keys")
vramtrack.block_add("pages", 0, cache + 200 * MIB, VALUES * MIB, "values")
vramtrack.block_add("scratch", 0, work, 30 * MIB, None)
"""


def with_pools(box, values=80):
    (box.path / "pools.py").write_text(POOLS.replace("VALUES", str(values)))
    return box.run(sys.executable, "pools.py")


def test_two_allocators_are_one_account(box):
    profile = with_pools(box)
    assert "400.0 MiB of which pages reserved 200.0 MiB of which blocks;" in profile.text
    assert "100.0 MiB of which scratch reserved 30.0 MiB of which blocks;" in profile.text
    assert rows_in(profile.stderr) == [
        ("400.0 MiB", "pages's pool"),
        ("100.0 MiB", "scratch's pool"),
    ]
    assert blocks_in(profile.stderr)[0] == ("120.0 MiB", "pages keys in <module> pools.py:6")
    assert "Leaked" not in profile.text and "PyTorch" not in profile.text

    def by(name):
        return blocks_in(shown(box, "report.json", "--by", name))

    assert by("allocator") == [("200.0 MiB", "pages"), ("30.0 MiB", "scratch")]
    assert [where for _, where in by("label")] == [
        "pages keys",
        "pages values",
        "scratch (no label)",
    ]
    assert by("layer") == by("site")
    assert "No site of this run has a layer" in shown(box, "report.json", "--by", "layer")


def test_a_diff_by_label(box):
    with_pools(box).path.rename(box.path / "old.json")
    with_pools(box, values=90)
    arguments = ("old.json", "report.json", "--by", "label")
    assert "+10.0 MiB 90.0 MiB grown tensors values" in flat(shown(box, *arguments, command="diff"))
    diff = json.loads(shown(box, *arguments, "--format", "json", command="diff"))
    assert [(row["name"], row["change"]) for row in diff["rows"]] == [("values", 10 * MIB)]


def test_a_pool_that_cannot_be_seen_into(box):
    """The stand-in has the name by which RMM's pool is known."""
    profile = box.run(built(box, "engine.c", "-Dmust_get=pool_memory_resource_expand"))
    assert rows_in(profile.stderr) == [("1380.0 MiB", "RMM's pool")]
    assert "initial_pool_size" in profile.text and "Leaked" not in profile.text
    assert "load_weights" not in shown(box, "report.json", "--leaks")


@pytest.mark.parametrize(("most", "words"), [(None, ""), (2000 * MIB, " and at most 2000 MiB")])
def test_a_peak_that_is_a_bound(box, most, words):
    box.run(built(box, "engine.c"))
    assert "at least" not in shown(box, "report.json")
    (box.path / "old.json").write_text((box.path / "report.json").read_text())
    edit(box, "report.json", lambda p: p["devices"][0].update(peak_is_bound=True, at_most=most))
    assert f"peak at least 1680 MiB{words}, as" in shown(box, "report.json")
    diff = flat(shown(box, "old.json", "report.json", command="diff"))
    assert "from 1680.0 MiB to at least 1680.0 MiB" in diff and "only a lower bound" in diff
