"""`check` and `baseline`. The model's peak is the sum of its first three arguments, in MiB."""

import json
import random
import xml.etree.ElementTree as xml

import pytest

from harness import MIB, PROGRAMS, flat
from jobs import JOB, MODEL, MOVED_MODEL, edit, judged, line, record

CONTEXT = 300 * MIB


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--max-allocated", 170 * MIB),
        ("--max-footprint", 170 * MIB + CONTEXT),
        ("--max-context", CONTEXT),
        ("--max-leaked", 10 * MIB),
        ("--max-contexts", 1),
    ],
)
def test_a_budget_holds_to_the_byte(box, flag, value):
    run = record(box, "run.json", MODEL, 100, 60, 10)
    status, verdict = judged(box, run, flag, value)
    assert (status, verdict["checks"][0]["value"]) == (0, value)
    status, verdict = judged(box, run, flag, value - 1)
    assert status == 1
    assert sum(site["value"] for site in verdict["checks"][0]["sites"]) == value


def test_a_failure_names_the_lines(box):
    result = box.command("check", record(box, "run.json", MODEL, 100, 60), "--max-allocated=150M")
    text = flat(result.stdout)
    assert "over allocated 160.0 MiB 150.0 MiB (budget)" in text
    assert "allocated is over by 10.0 MiB in model_before (pid" in text
    assert "100.0 MiB model_before load_weights > cudaMalloc" in text
    assert line("model.c", "weights") in text


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("120MiB", 120 * MIB),
        ("0.2 gib", 1024 * MIB // 5),
        ("1G", 1024 * MIB),
        ("500MB", 500_000_000),
        ("4096", 4096),
    ],
)
def test_sizes_as_people_type_them(box, text, size):
    _, verdict = judged(box, record(box, "run.json", MODEL, 2, 2), "--max-allocated", text)
    assert verdict["checks"][0]["limit"] == size


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--max-allocated", size], f"not '{size}'")
        for size in ("lots", "-1", "1,5G", "9" * 30, "5%")
    ]
    + [
        (["--baseline", "run.json", "--tolerance", size], f"not '{size}'")
        for size in ("%", "-5%", "5%%", "1,5%", "1e9%", "nan%")
    ]
    + [
        ([], "give a budget"),
        (["--max-contexts", "1.5"], "whole number"),
        (["--max-leaked", "0", "--tolerance", "5%"], "need --baseline"),
        (["--baseline", "absent.json"], "cannot read absent.json"),
        (["--max-leaked", "0", "-o", "run.json"], "is an input"),
    ],
)
def test_bad_usage(box, arguments, cause):
    result = box.command("check", record(box, "run.json", MODEL, 2, 2), *arguments)
    assert result.returncode == 2 and cause in result.stderr


def test_case_19_autotuning_moves_the_peak(box):
    workspaces = [40] * 16 + [200] * 6
    random.Random(19).shuffle(workspaces)
    runs = [record(box, f"{n}.json", MODEL, 1000, size) for n, size in enumerate(workspaces)]
    usual = runs[workspaces.index(40)]
    assert sum(judged(box, run, "--baseline", usual)[0] for run in runs) == 6

    made = box.command("baseline", *runs[:8], "-o", "baseline.json")
    assert "allocated ranges from 1040.0 MiB to 1200.0 MiB" in made.stderr
    assert not any(judged(box, run, "--baseline", "baseline.json")[0] for run in runs)

    worse = record(box, "worse.json", MODEL, 1000, 40, 400)
    status, verdict = judged(box, worse, "--baseline", "baseline.json")
    [site] = verdict["checks"][0]["sites"]
    assert (status, site["value"], site["baseline"]) == (1, 400 * MIB, 0)
    text = flat(box.command("check", worse, "--baseline", "baseline.json").stdout)
    assert (
        "These sites grew: 400.0 MiB +400.0 MiB (new) model_before fill_cache > cudaMalloc" in text
    )
    assert line("model.c", "cache") in text


@pytest.mark.parametrize(
    ("tolerance", "status"), [("0", 1), ("19M", 1), ("20M", 0), ("9.9%", 1), ("10%", 0)]
)
def test_tolerance(box, tolerance, status):
    old, new = record(box, "old.json", MODEL, 100, 100), record(box, "new.json", MODEL, 120, 100)
    assert judged(box, new, "--baseline", old, "--tolerance", tolerance)[0] == status


def test_a_baseline_is_the_same_bytes_in_any_order_and_holds_no_line(box):
    runs = [record(box, f"{n}.json", MODEL, 100 + 2 * n, 60 - 4 * n, 2 * n) for n in range(3)]
    again = [record(box, f"b{n}.json", MODEL, 100 + 2 * n, 60 - 4 * n, 2 * n) for n in (2, 0, 1)]
    text = box.command("baseline", *runs).stdout
    assert text == box.command("baseline", *again).stdout
    assert "model.c" not in text and "pid" not in text
    assert json.loads(text)["figures"]["allocated"]["value"] == 160 * MIB


def test_a_baseline_takes_in_another_and_outlives_a_rebuild(box):
    box.command("baseline", record(box, "a.json", MODEL, 100, 60), "-o", "old.json")
    box.command("baseline", "old.json", record(box, "b.json", MODEL, 90, 80), "-o", "new.json")
    moved = record(box, "moved.json", MOVED_MODEL, 100, 90)
    [site] = judged(box, moved, "--baseline", "new.json")[1]["checks"][0]["sites"]
    assert (site["where"], site["baseline"]) == ("autotune > cudaMalloc", 80 * MIB)


def test_only_measured_figures_depend_on_the_driver(box):
    old = record(box, "old.json", MODEL, 100, 60)
    new = record(box, "new.json", MODEL, 100, 60, SIM_VERSION=12040, SIM_CONTEXT=500 * MIB)
    assert judged(box, new, "--baseline", old)[0] == 0
    status, verdict = judged(box, new, "--baseline", old, "--compare", "footprint")
    assert status == 3 and "was 13.0 and is 12.4" in verdict["checks"][0]["reason"]
    assert "footprint is left out" in box.command("baseline", old, new, "-o", "both.json").stderr
    assert judged(box, old, "--baseline", "both.json", "--compare", "footprint")[0] == 3


@pytest.mark.parametrize(
    ("key", "value"), [("name", "Another GPU"), ("meter", "device"), ("driver", "999.1")]
)
def test_measured_figures_are_not_compared_across(box, key, value):
    old, new = (record(box, name, MODEL, 100, 60) for name in ("old.json", "new.json"))
    assert judged(box, new, "--baseline", old, "--compare", "context")[0] == 0
    edit(box, old, lambda p: (p if key == "driver" else p["devices"][0]).update({key: value}))
    assert judged(box, new, "--baseline", old, "--compare", "context")[0] == 3


@pytest.mark.parametrize(
    ("program", "settings", "flag", "reason"),
    [
        (["true"], {}, "--max-allocated", "no process used CUDA"),
        ([JOB, "killed"], {}, "--max-allocated", "died of signal 9"),
        (["sh", "-c", f"{JOB} killed; true"], {}, "--max-allocated", "died of signal 9"),
        ([JOB, "fails"], {}, "--max-allocated", "exited with status 7"),
        ([JOB, "train"], {"RANK": 1, "WORLD_SIZE": 4}, "--max-leaked", "ranks 0, 2-3 of 4 are"),
        ([JOB, "train"], {"SIM_DEVICES": 0}, "--max-leaked", "could not start CUDA: no device"),
        ([JOB, "train"], {"SIM_NVML": "host_pids"}, "--max-footprint", "is an estimate"),
        ([JOB, "train"], {"SIM_NVML": "absent"}, "--max-context", "context is an estimate"),
        ([JOB, "train"], {}, "--max-tensors", "no tensor was followed"),
    ],
)
def test_it_never_passes_blind(box, program, settings, flag, reason):
    result = box.command("check", record(box, "run.json", *program, **settings), flag, "1T")
    assert result.returncode == 3
    assert "cannot judge" in result.stdout and reason in flat(result.stdout)
    assert "pass" not in result.stdout


@pytest.mark.parametrize("note", ["stopped", "blind_spot", "bypass", "array_format"])
def test_a_gap_in_tracking_is_no_pass_and_no_baseline(box, note):
    run = record(box, "run.json", MODEL, 2, 2)
    edit(box, run, lambda process: process["notes"].append({"note": note, "text": "A gap."}))
    status, verdict = judged(box, run, "--max-allocated", "1T", "--allow", "deaths")
    assert status == 3 and verdict["reasons"][0].endswith("A gap")
    assert box.command("baseline", run).returncode == 3


def test_a_folder_with_no_report(box):
    assert judged(box, ".", "--max-allocated", "1T")[1]["reasons"] == ["no process used CUDA"]


def test_allowing_deaths_still_knows_no_leaks(box):
    run = record(box, "run.json", "sh", "-c", f"{JOB} killed; true")
    assert judged(box, run, "--allow", "deaths", "--max-allocated", "150M")[0] == 0
    assert judged(box, run, "--allow", "deaths", "--max-allocated", "149M")[0] == 1
    assert judged(box, run, "--allow", "deaths", "--max-leaked", "1T")[0] == 3
    assert judged(box, run, "--allow", "missing-ranks", "--max-allocated", "1T")[0] == 3


def test_a_weaker_meter_still_gates_what_was_asked_for(box):
    run = record(box, "run.json", PROGRAMS / "solver", SIM_NVML="absent")
    assert judged(box, run, "--max-allocated", "360M")[0] == 0


def test_tensors_are_gated_where_followed(box):
    def with_tensors(name, gpu, cpu):
        def change(process):
            process["devices"][0]["max"]["tensors"] = gpu
            process["host"]["max"]["tensors"] = cpu

        edit(box, record(box, name, MODEL, 100, 60), change)
        return name

    def results(*arguments):
        return {c["figure"]: c["result"] for c in judged(box, *arguments)[1]["checks"]}

    old = with_tensors("old.json", 50, 900)
    assert results(with_tensors("new.json", 51, 900), "--baseline", old) == {
        "allocated": "pass",
        "tensors": "over",
        "cpu_tensors": "pass",
    }
    assert results(old, "--max-tensors", 899) == {"tensors": "pass", "cpu_tensors": "over"}
    assert judged(box, with_tensors("off.json", None, None), "--baseline", old)[0] == 3


def test_users_text_stays_text(box):
    name = "</failure><img onerror=x>|`a`&\x1b[2J\ufffe"
    run = record(box, "run.json", MODEL, 100, 60)
    edit(box, run, lambda p: [frame.update(function=name) for frame in p["frames"]])
    for output in ("verdict.xml", "verdict.md"):
        result = box.command("check", run, "--max-allocated=1M", "--max-tensors=1", "-o", output)
        assert result.returncode == 3 and "cannot judge" in result.stderr
        assert "\x1b" not in result.stderr
    suite = xml.parse(box.path / "verdict.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["2", "1", "1"]
    assert "</failure><img onerror=x>|`a`&" in suite.find("testcase/failure").text
    assert r"&lt;/failure>&lt;img onerror=x>\|\`a\`\&" in (box.path / "verdict.md").read_text()
