"""`--at` and `--since`. The server's clock is its own: see `sleeps` in tests/growth/servers.c."""

import json

import pytest

from growing import WORKERS, line, serve, shown
from harness import IN_SUM, MIB, Sandbox

ALWAYS = {"context": 300, "code": 1, "open_communicator": 540}


@pytest.fixture(scope="module")
def sleeper(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("sleeper"))
    serve(box, "sleeps")
    return box


def holders(box, *flags):
    """The MiB of each function that allocated, and of each other kind. They must add up."""
    found = {}
    for process in json.loads(shown(box, "--format", "json", *flags))["processes"]:
        sites = [site for site in process["sites"] if site["kind"] in IN_SUM and site["at_time"]]
        whole = sum(device["at_time"]["footprint"] for device in process["devices"])
        assert sum(site["at_time"] for site in sites) == whole
        for site in sites:
            name = site.get("label") or site["kind"]
            if name == "allocated":
                name = process["frames"][site["headline"]]["function"]
            found[name] = found.get(name, 0) + site["at_time"] / MIB
    return found


@pytest.mark.parametrize(
    ("time", "more"),
    [
        ("asleep", {}),
        ("15s", {}),
        ("15000ms", {}),
        ("0.25min", {}),
        ("5.5", {"load_weights": 1000, "work": 4}),
        ("request", {"load_weights": 1000, "work": 4, "make_block": 2}),
        ("request:start", {"load_weights": 1000}),
        ("request:end", {"load_weights": 1000, "make_block": 2}),
        ("oom", {"load_weights": 1000, "make_block": 2}),
        ("end", {"make_block": 2}),
    ],
)
def test_the_holders_at_a_time(sleeper, time, more):
    assert holders(sleeper, "--at", time) == {**ALWAYS, **more}


@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        (["--since", "request", "--at", "request:end"], {"make_block": 2}),
        (["--since", "asleep", "--at", "oom"], {"load_weights": 1000, "make_block": 2}),
        (["--since", "request"], {"load_weights": -1000, "make_block": 2}),
    ],
)
def test_what_changed_since_a_time(sleeper, flags, changes):
    assert holders(sleeper, *flags) == changes


def test_the_text_has_those_rows_and_no_others(sleeper):
    text = shown(sleeper, "--at", "asleep")
    assert "841" in text and line("communicator") in text and line("weights") not in text
    assert "+2.0 MiB" in shown(sleeper, "--since", "request", "--at", "request:end")


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--at", "aslep"], "a phase's name (asleep, request)"),
        (["--at", "-1s"], "is no time"),
        (["--at", "nan"], "is no time"),
        (["--at", "1h"], "after the end of the run, which lasted 32 s"),
        (["--since", "request", "--at", "asleep"], "comes after"),
    ],
)
def test_a_wrong_time_is_refused(sleeper, flags, error):
    result = sleeper.command("report", "report.json", *flags)
    assert (result.returncode, result.stdout) == (2, "") and error in result.stderr


def test_small_sites_are_summed_and_the_rows_still_add_up(box):
    serve(box, "many_sites")
    held = holders(box, "--at", "40.5s")
    assert held["small sites"] > 0 and held["small sites"] + held["take_by"] == 256 * 2
    changes = holders(box, "--since", "40.5s")
    assert changes == {"small sites": -held["small sites"], "take_by": -held["take_by"]}


def test_a_report_without_a_history_knows_only_its_exact_instants(box):
    report = serve(box, "sleeps").report
    del report["processes"][0]["history"]
    (box.path / "report.json").write_text(json.dumps(report))
    assert holders(box, "--at", "end")["make_block"] == 2
    assert "earlier release" in box.command("report", "report.json", "--at", "1s").stderr


def test_processes_share_one_clock_and_hold_nothing_once_they_have_ended(box):
    processes = box.run(WORKERS, "in_turn").report["processes"]
    origin = min(process["timeline"]["start_us"] for process in processes)
    third = sorted(processes, key=lambda process: process["timeline"]["start_us"])[2]["timeline"]
    time = third["start_us"] - origin + third["duration_us"]
    assert holders(box, "--at", f"{time}us") == {"context": 300, "load_model": 1600}
