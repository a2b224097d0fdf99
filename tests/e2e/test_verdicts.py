"""Why a program ran out of memory. The sizes follow from scenarios/shortages.py."""

import json
import random
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from browser import chromium, load, tab
from harness import DEPS, LIBRARY, MIB, ROOT, SCENARIOS, environment, flat, line_of, need
from verdicts import in_mib, verdict_of

SOURCE = SCENARIOS / "shortages.py"
CARD = {"SIM_CARD": 2048 * MIB}
POOL_STATE = 18


@pytest.fixture
def run(box):
    def run(*arguments, status=1, python=sys.executable, **settings):
        return box.run(python, SOURCE, *arguments, status=status, **CARD, **settings)

    return run


def shown(mark):
    return f"shortages.py:{line_of(SOURCE, mark)})"


def test_too_large(run):
    profile = run("too_large")
    verdict = verdict_of(profile, "too_large")
    assert (verdict["bytes"], in_mib(verdict)) == (3000 * MIB, {"context": 300, "free": 1748})


def test_full_names_the_holders(run):
    profile = run("full")
    verdict = verdict_of(profile, "full")
    assert in_mib(verdict) == {"in_use": 1500, "context": 300, "free": 248}
    assert "152.0 MiB was lacking" in verdict["text"] and verdict["remedy"] is None
    assert f"for full ({shown('batch')}" in profile.text
    assert (
        f"this one 1800.0 MiB: 900.0 MiB allocated full > _take ({shown('model')} "
        f"600.0 MiB allocated full > _take ({shown('cache')} 300.0 MiB context"
    ) in profile.text


def test_a_little_that_others_hold_is_not_the_cause(run):
    verdict = verdict_of(run("full", SIM_NEIGHBOURS=160 * MIB), "full")
    assert in_mib(verdict)["others"] == 160


@pytest.mark.parametrize("meter", ["process", "wsl", "absent"])
def test_neighbours(run, meter):
    verdict = verdict_of(run("neighbours", SIM_NEIGHBOURS=1200 * MIB, SIM_NVML=meter), "neighbours")
    assert (in_mib(verdict)["in_use"], in_mib(verdict)["free"]) == (100, 448)
    assert in_mib(verdict)["others"] + in_mib(verdict).get("context", 0) == 1500


def test_no_room_for_a_context(run):
    verdict = verdict_of_any(run("no_room_for_a_context", SIM_NEIGHBOURS=1900 * MIB))
    assert (verdict["cause"], in_mib(verdict)) == ("neighbours", {"others": 1900, "free": 148})


def verdict_of_any(profile):
    failures = [f for process in profile.report["processes"] for f in process["failures"]]
    [verdict] = [failure["verdict"] for failure in failures if "verdict" in failure]
    return verdict


def test_a_neighbour_in_the_report_is_named(run):
    profile = run("neighbour_in_the_report")
    [other] = verdict_of_any(profile)["neighbours"]
    assert (other["pid"], other["bytes"]) == (int(profile.stdout), 1200 * MIB)
    assert f"(pid {other['pid']}) with 1200.0 MiB" in profile.text


def test_cached_in_a_frameworks_pool(run):
    profile = run("cached")
    verdict = verdict_of(profile, "cached")
    assert (verdict["allocator"], in_mib(verdict)["unused"]) == ("torch", 1200)
    assert "empty_cache()" in verdict["remedy"] and "1200.0 MiB unused in PyTorch's" in profile.text


def test_the_limit_of_a_drivers_pool(run):
    verdict = verdict_of(run("limit"), "limit")
    assert verdict["limit"] == {"name": "its maxSize", "bytes": 512 * MIB}
    assert run("limit", "fixed", status=0).process["failures"] == []


def test_a_refusal_with_room_is_unknown_unless_a_cap_is_set(run):
    assert "had room" in verdict_of(run("refused_with_room"), "unknown")["text"]
    capped = run("refused_with_room", CUDA_MPS_PINNED_DEVICE_MEM_LIMIT="0=350M")
    assert "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT=0=350M" in verdict_of(capped, "limit")["text"]


def test_the_drivers_pages_are_fragmented(run):
    verdict = verdict_of(run("awkward_blocks"), "fragmented")
    assert verdict["sizes"]["overhead"] == 800 * (MIB - 4096)
    assert run("awkward_blocks", "fixed", status=0).process["failures"] == []


@pytest.mark.parametrize(
    ("name", "pieces", "size"), [("fragmented", 8, 190), ("finely_fragmented", 400, 3)]
)
def test_a_programs_own_pool_is_fragmented(run, name, pieces, size):
    profile = run(name)
    verdict = verdict_of(profile, "fragmented")
    assert (verdict["allocator"], verdict["largest_free"]) == ("arena", size * MIB)
    [pin], [segment] = verdict["pins"], verdict["segments"]
    assert (pin["blocks"], pin["unused"]) == (pieces, pieces * size * MIB)
    assert sum(run["unused"] for run in segment["runs"]) == pin["unused"]
    assert sum(run["bytes"] for run in segment["runs"]) == 1600 * MIB - pin["unused"]
    assert len(segment["runs"]) <= 96
    assert shown("pin") in profile.text.split(f"in {pieces} blocks")[1].split("vramtrack")[0]


def test_scraps_in_a_pool_are_no_fragmentation(run):
    assert in_mib(verdict_of(run("scraps"), "full"))["unused"] == 40


@pytest.mark.parametrize("name", ["retries_in_except", "retries_in_a_loop", "falls_back_in_except"])
def test_what_a_failed_attempt_left_is_named(run, name):
    profile = run(name)
    verdict = verdict_of(profile, "full")
    assert [part["bytes"] for part in verdict["held_over"]] == [1000 * MIB]
    assert "1000.0 MiB is still held from an earlier attempt" in profile.text
    assert ("`except` block" in verdict["remedy"]) == name.endswith("except")


@pytest.mark.parametrize(
    "name", ["fails_after_a_set_up_that_went_on", "retries_after_freeing_all_but_a_workspace"]
)
def test_what_is_meant_to_outlive_a_failure_is_not_left_over(run, name):
    assert verdict_of(run(name), "full")["held_over"] == []


def test_a_holder_that_was_growing_is_named(run):
    profile = run("leaks_until_it_is_full")
    verdict_of(profile, "full")
    assert f"{shown('history')}, growing 500.0 MiB" in profile.text
    assert profile.text.count(", growing") == 1 and "It kept growing at" in profile.text


@pytest.mark.parametrize("minor", range(9, 16))
def test_each_python_tells_what_became_of_the_error(run, minor):
    python = need(DEPS / f"python-3.{minor}/bin/python", f"Python 3.{minor}")
    assert verdict_of(run("falls_back_in_except", python=python), "full")["held_over"]
    assert not verdict_of(run("fails_after_a_set_up_that_went_on", python=python), "full")[
        "held_over"
    ]
    verdict_of(run("saves_its_work_and_dies", python=python), "too_large")


@pytest.mark.parametrize(
    ("name", "fatal"),
    [
        ("goes_on_and_dies_of_another_error", False),
        ("tidies_up_and_exits", True),
        ("launches_on_and_exits", False),
        ("allocates_on_and_exits", False),
    ],
)
def test_a_failure_is_fatal_unless_the_program_went_on(run, name, fatal):
    verdict_of(run(name), "too_large", fatal)


def test_a_thousand_caught_failures_take_no_room_and_spoil_nothing(run):
    few, many = run("catches_many", 2), run("catches_many", 1000)
    assert many.stdout == few.stdout
    assert verdict_of(many, "fragmented")["largest_free"] == 3 * MIB
    assert sorted(failure["count"] for failure in many.process["failures"]) == [1, 1000]


@pytest.fixture
def waiting(box):
    """A program that has failed twice, and still runs. Gives the path of its ledger."""
    with subprocess.Popen(
        [sys.executable, SOURCE, "fails_twice_and_waits"],
        cwd=box.path,
        env=environment(LD_PRELOAD=LIBRARY, **CARD),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as program:
        program.stdout.readline()
        yield box.files("*.ledger")[0]
        program.kill()


def verdicts_in(box, path):
    result = box.command("report", path, "--format", "json")
    assert result.returncode == 0, result.stderr
    [process] = json.loads(result.stdout)["processes"]
    return [(f["verdict"]["cause"], f["fatal"]) for f in process["failures"] if "verdict" in f]


def test_a_running_program_has_its_latest_failure_judged(box, waiting):
    assert verdicts_in(box, waiting) == [("full", False)]


def test_damaged_pool_states_harm_no_reader(box, waiting):
    whole = waiting.read_bytes()
    at, states = struct.unpack_from("I", whole, 12)[0], []
    while at < struct.unpack_from("Q", whole, 16)[0]:
        kind, size = struct.unpack_from("II", whole, at)
        states += [at] * (kind == POOL_STATE)
        at += size
    assert len(states) == 2
    chance = random.Random(1)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(30):
            word = chance.choice(states) + 4 * chance.randrange(6, 260)
            damaged[word : word + 4] = chance.choice(
                [b"\xff" * 4, b"\xff\xff\xff\x7f", b"\3\0\0\0"]
            )
        (box.path / "damaged").write_bytes(damaged)
        result = box.command("report", "damaged", "--top", 5)
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("sample", ["report-1.json", "ledger-1.ledger.gz"])
def test_an_earlier_releases_files_have_the_verdict_unknown(box, sample):
    text = flat(box.command("report", ROOT / "tests/samples" / sample, "--top", 5).stdout)
    assert "Verdict: unknown. The pools were not recorded" in text


def test_a_probe_is_no_failure(run, box):
    profile = run("probes", status=0)
    failures = profile.process["failures"]
    assert [(f["error"], f.get("probe")) for f in failures] == [(800, True), (1, None)]
    assert profile.text.count("Failed:") == 1 and "error 800" not in profile.text
    assert "error 800" in box.command("report", profile.path, "--stacks").stdout


def test_the_page_leads_with_the_verdict_and_draws_the_segments(run, box):
    profile = run("fragmented")
    box.command("report", profile.path, "-o", "report.html")
    with chromium() as browser, tab(browser) as page:
        load(page, Path(box.path / "report.html"))
        assert page.locator("main section").first.get_attribute("id") == "oom"
        assert page.inner_text("#oom h2") == "Out of memory: the pool was fragmented"
        assert shown("pin") in page.inner_text("#oom-segments .legend")
        holes = [
            hole.bounding_box()["width"]
            for hole in page.locator("#oom-segments .segment .hole").all()
        ]
        request = page.locator("#oom-segments .request").bounding_box()["width"]
        assert holes == [pytest.approx(request * 190 / 250, rel=0.02)] * 8
