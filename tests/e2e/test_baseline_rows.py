"""`check` names the summary's rows, and a baseline finds them again after a refactor."""

import json

import pytest

from harness import BUILD, MIB, ROOT, flat
from jobs import judged, line, record

SAMPLES = ROOT / "tests/samples"


def layout(box, name, cache):
    return record(box, f"{name}.json", BUILD / f"tests/jobs/layout_{name}", cache)


def rows(box, *arguments):
    return [site["where"] for site in judged(box, *arguments)[1]["checks"][0]["sites"]]


def test_the_rows_are_the_summarys(box):
    run = layout(box, "plain", 200)
    named = rows(box, run, "--max-allocated", 0)
    assert [where.split()[0] for where in named] == ["load_weights", "make_cache", "make_scratch"]
    assert all(where in flat(box.command("report", run).stdout) for where in named)
    assert rows(box, run, "--max-allocated", 0, "--skip", "make_scratch")[2].startswith("prepare")


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("after", ["moved", "optimized"])
def test_only_the_row_that_grew_is_named(box, after, stored):
    baseline = layout(box, "plain", 200)
    if stored:
        box.command("baseline", baseline, "-o", baseline := "baseline.json")
    assert judged(box, layout(box, after, 200), "--baseline", baseline)[0] == 0
    [site] = judged(box, layout(box, after, 220), "--baseline", baseline)[1]["checks"][0]["sites"]
    assert (site["value"], site["baseline"]) == (220 * MIB, 200 * MIB)
    assert site["where"].startswith("make_cache") and site["line"] == line("layout.c", "cache")


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("baseline-*")), ids=lambda path: path.name)
def test_a_baseline_of_any_version_takes_in_new_runs(box, sample):
    run = SAMPLES / "report-1.json"
    for runs in ([sample, run], [run, sample]):
        merged = json.loads(box.command("baseline", *runs).stdout)
        for name in ("allocated", "tensors"):
            figure = merged["figures"][name]
            assert sum(site["value"] for site in figure["sites"].values()) == 500 * MIB
    assert judged(box, run, "--baseline", sample)[0] == 0


def test_every_version_of_a_baseline_has_a_sample(box):
    version = json.loads(box.command("baseline", layout(box, "plain", 2)).stdout)["version"]
    stored = [json.loads(path.read_text())["version"] for path in SAMPLES.glob("baseline-*")]
    assert sorted(stored) == list(range(1, version + 1))
