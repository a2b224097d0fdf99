"""Comparisons find a site again after the code around it was rearranged."""

import json

import pytest

from harness import MIB
from jobs import judged, record
from rows import built, shown

CHANGES = ["-DMOVED", "-O2", "-DWRAPPED", "-O2 -DMOVED -DWRAPPED"]


def run(box, name, flags=""):
    return record(box, name, built(box, "refactored.c", *flags.split()))


def changed(box, old, new):
    diff = json.loads(shown(box, old, new, "--format", "json", command="diff"))
    return [(s["where"].split()[0], s["state"], s["change"] // MIB) for s in diff["sites"]]


@pytest.mark.parametrize("change", CHANGES)
def test_a_refactor_is_no_change_and_hides_none(box, change):
    before, same = run(box, "before.json"), run(box, "same.json", change)
    assert changed(box, before, same) == changed(box, same, before) == []

    grown = run(box, "grown.json", f"{change} -DCACHE=220")
    assert changed(box, before, grown) == [("make_cache", "grown", 20)]
    assert box.command("baseline", before, "-o", "baseline.json").returncode == 0
    for baseline in (before, "baseline.json"):
        assert judged(box, same, "--baseline", baseline)[0] == 0
        status, verdict = judged(box, grown, "--baseline", baseline)
        [site] = verdict["checks"][0]["sites"]
        assert (status, site["value"], site["baseline"]) == (1, 220 * MIB, 200 * MIB)
        assert site["where"].startswith("make_cache")


def test_another_function_of_the_same_size_is_a_change(box):
    assert sorted(changed(box, run(box, "a.json"), run(box, "b.json", "-DREPLACED"))) == [
        ("make_log", "new", 60),
        ("make_scratch", "gone", -60),
    ]
