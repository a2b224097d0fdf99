"""The includes follow the order that CONTRIBUTING.md draws, and make no circle."""

import graphlib
import re
from collections import defaultdict
from pathlib import PurePath

import pytest

from harness import ROOT


def ranks_of(line):
    return {
        folder: rank for rank, layer in enumerate(line.split(" > ")) for folder in layer.split(", ")
    }


def includes_of(top):
    """Gives each source file the headers of the same part that it includes."""
    return {
        path.relative_to(top): [
            PurePath(name)
            for name in re.findall(r'^\s*#\s*include "(.*)"', path.read_text(), re.M)
            if not name.startswith(("vramtrack/", "vramtrack.h"))
        ]
        for path in top.rglob("*.[ch]")
    }


def circle_in(arrows):
    try:
        graphlib.TopologicalSorter(arrows).prepare()
    except graphlib.CycleError as error:
        return [f"circle: {', '.join(sorted(set(error.args[1])))}"]
    return []


def faults(ranks, includes):
    """A source file and its header count as one file. The top folder is above all others."""
    ranks = {".": -1, **ranks}
    found, folders, files = [], defaultdict(set), defaultdict(set)
    for path, headers in includes.items():
        for header in headers:
            here, there = str(path.parent), str(header.parent)
            if here not in ranks or there not in ranks or ranks[there] < ranks[here]:
                found.append(f"{path} may not include {header}")
            if here != there:
                folders[here].add(there)
            if path.with_suffix("") != header.with_suffix(""):
                files[str(path.with_suffix(""))].add(str(header.with_suffix("")))
    return found + circle_in(folders) + circle_in(files)


@pytest.mark.parametrize("part", ["interpose", "tools"])
def test_no_include_runs_up_or_round(part):
    [line] = re.findall(rf"^{part}/ +(.* > .*)", (ROOT / "CONTRIBUTING.md").read_text(), re.M)
    ranks, includes = ranks_of(line), includes_of(ROOT / part)
    assert {str(path.parent) for path in includes} - {"."} == set(ranks)
    assert faults(ranks, includes) == []


@pytest.mark.parametrize(
    ("arrows", "expected"),
    [
        ("top/a.c:left/b.h left/b.c:right/c.h left/b.c:left/b.h", []),
        ("left/b.c:top/a.h", ["left/b.c may not include top/a.h"]),
        ("left/a.c:right/b.h right/c.c:left/d.h", ["circle: left, right"]),
        ("top/a.c:top/b.h top/b.c:top/a.h", ["circle: top/a, top/b"]),
    ],
)
def test_each_kind_of_fault_is_found(arrows, expected):
    includes = defaultdict(list)
    for arrow in arrows.split():
        path, header = map(PurePath, arrow.split(":"))
        includes[path].append(header)
    assert faults(ranks_of("top > left, right"), includes) == expected
