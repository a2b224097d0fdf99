"""The formats pprof and prometheus, read by the real pprof and promtool."""

import json
import signal

import pytest

from consumers import Metrics, pprof, pprof_top
from harness import MIB, PROGRAMS, ROOT
from views import HOSTILE, PICTURED, SPELLED, STEPS_PEAK, pictured, written


def metrics(box, *flags, **keywords):
    return Metrics(box, written(box, "--format", "prometheus", *flags, **keywords))


def test_run_writes_both_by_their_suffixes_and_the_totals_are_ours(box):
    assert box.command("run", "-o", "steps.pb.gz", "--", *PICTURED, "steps").returncode == 0
    total, flat = pprof_top(box, "steps.pb.gz")
    assert (total, sum(flat.values())) == (STEPS_PEAK, STEPS_PEAK)
    assert (flat["load_weights"], flat["layer"], flat["[rounding]"]) == (
        600 * MIB,
        808 * MIB,
        8 * MIB,
    )
    kept = pprof_top(box, "-sample_index=inuse_space", "-tagfocus=kind=allocated", "steps.pb.gz")
    assert kept[1] == {"remember": 6 * 30 * MIB}
    assert pprof_top(box, "-sample_index=alloc_space", "steps.pb.gz")[1]["layer"] == 48 * 101 * MIB
    assert "load_weights model.py:" in pprof(box, "-top", "-lines", "steps.pb.gz")

    assert box.command("run", "-o", "steps.prom", "--", *PICTURED, "steps").returncode == 0
    found = Metrics(box, (box.path / "steps.prom").read_text())
    assert found.one("footprint_peak_bytes") == found.sum("site_at_peak_bytes") == STEPS_PEAK
    now = (300 + 200 + 180) * MIB
    assert found.one("footprint_bytes") == found.sum("kind_bytes") == found.sum("site_bytes") == now
    assert found.one("site_bytes", site="remember > cuMemAlloc") == 180 * MIB
    assert (found.one("running"), found.one("out_of_memory_total")) == (0, 0)
    assert len(box.files("vramtrack.*.json")) == 2


def test_other_names_keep_their_meaning(box):
    box.command("run", "-o", "report.gz", PROGRAMS / "demo")
    assert json.loads((box.path / "report.gz").read_text())["format"] == "vramtrack"
    for name in ("a.pb", "a.pprof", "a.prom.txt"):
        written(box, "-o", name, report="report.gz")
        assert (box.path / name).read_text() == written(box, report="report.gz")


def test_pprof_compares_two_runs(box):
    for rank in (0, 2):
        box.run(*PICTURED, "rank", RANK=rank)
        written(box, "-o", f"{rank}.pb.gz")
    assert pprof_top(box, "-diff_base=0.pb.gz", "2.pb.gz")[1] == {"attempt": 200 * MIB}


@pytest.mark.parametrize("page", [64 << 10, 4 * MIB])
def test_the_totals_hold_whatever_the_sign_of_unexplained(box, page):
    peak = pictured(box, "odd_sizes", SIM_PAGE=page).book["peak"]
    written(box, "-o", "odd.pb.gz")
    assert pprof_top(box, "odd.pb.gz")[0] == metrics(box).sum("site_at_peak_bytes") == peak


def test_tensors_and_other_kinds_are_apart_from_the_footprint(box):
    profile = pictured(box, "runs_out", status=-signal.SIGABRT)
    written(box, "-o", "all.pb.gz")
    written(box, "-o", "tensors.pb.gz", "--tensors")
    assert pprof_top(box, "all.pb.gz")[0] == profile.device["peak"]["footprint"]
    assert pprof_top(box, "tensors.pb.gz")[0] == 1300 * MIB
    assert pprof_top(box, "-sample_index=other_peak_space", "all.pb.gz")[0] == 72 * MIB
    assert "torch" in pprof(box, "-tags", "-tagshow=allocator", "tensors.pb.gz")

    found = metrics(box)
    assert (
        found.one("allocator_bytes", allocator="torch")
        == found.sum("tensor_site_bytes")
        == 500 * MIB
    )
    assert found.one("allocator_peak_bytes") == found.sum("tensor_site_at_peak_bytes") == 1300 * MIB
    assert found.one("allocator_reserved_bytes") == found.one("kind_bytes", kind="allocated")
    assert found.one("other_bytes", kind="pinned", device="cpu") == 8 * MIB
    assert found.one("out_of_memory_total") == found.one("failures_total", api="cuMemAlloc") == 1


def test_what_is_unknown_has_no_series(box):
    box.run(PROGRAMS / "demo", SIM_NVML="host_pids")
    found = metrics(box)
    assert found.all("kind_bytes", kind="unexplained") == found.all("allocator_bytes") == []
    assert found.one("gpu_info", meter="device") == 1
    written(box, "-o", "demo.pb.gz")
    assert "known kinds only" in pprof(box, "-comments", "demo.pb.gz")


def test_the_series_are_bounded_and_distinct(box):
    report = pictured(box, "wanders", SEED=1, EVENTS=400).report
    [process] = report["processes"]
    report["processes"].append({**process, "host_id": "another"})
    (box.path / "report.json").write_text(json.dumps(report))
    for flags, named in (([], 10), (["--top", "3"], 3)):
        found = metrics(box, *flags)
        assert len(found.all("site_at_peak_bytes")) == 2 * (named + 2)
        assert found.sum("site_at_peak_bytes") == found.sum("footprint_peak_bytes")
        assert len(found.all("footprint_bytes")) == found.one("processes") == 2


def test_names_stay_text(box):
    pictured(box, "hostile", SIM_LAZY_AT="launch")
    sites = metrics(box, "--top", "20").all("site_bytes", kind="allocated")
    assert [labels["site"].rpartition(" > ")[0] for labels, _ in sites] == SPELLED
    written(box, "-o", "hostile.pb.gz")
    flat = pprof_top(box, "-tagfocus=kind=allocated", "hostile.pb.gz")[1]
    assert len(flat) == len(HOSTILE)
    assert all(any(name.startswith(spelled) for name in flat) for spelled in SPELLED)


def test_an_empty_report_and_a_released_one(box):
    box.run("true")
    assert metrics(box).one("processes") == 0
    written(box, "-o", "empty.pb.gz")
    assert pprof_top(box, "empty.pb.gz") == (0, {})
    released = ROOT / "tests/samples/report-1.json"
    devices = [d for p in json.loads(released.read_text())["processes"] for d in p["devices"]]
    peaks = sum(device["peak"]["footprint"] for device in devices)
    written(box, "-o", "old.pb.gz", report=released)
    assert pprof_top(box, "old.pb.gz")[0] == peaks
    assert metrics(box, report=released).sum("footprint_peak_bytes") == peaks
