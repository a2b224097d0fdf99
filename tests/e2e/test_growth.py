"""Floors that rise, and what is said of them. A request of these servers takes one second."""

import json
import re
import signal
import subprocess

import pytest

from browser import chromium, load, tab
from growing import SERVERS, advice_in, line, serve, shown
from growth_rates import outcomes
from harness import DEPS, GIB, LIBRARY, MIB, environment, flat, need
from jobs import judged

A_REQUEST = {
    "allocated": 2 * MIB,
    "managed": 2 * MIB,
    "pinned": 2 * MIB,
    "imported": 2 * MIB,
    "tensors": 2 * MIB,
    "graphs": 8 * MIB,
    "objects": 2 * MIB,
}


def growing(profile):
    return [site for site in profile.process["sites"] if "growth" in site]


@pytest.mark.parametrize(("kind", "each"), A_REQUEST.items())
def test_every_kind_grows_and_following_the_advice_saves_that(box, kind, each):
    profile = serve(box, kind)
    [site] = growing(profile)
    assert (site["kind"], site["growth"]["per_cycle"]) == (kind, each)
    assert site["growth"]["per_second"] == pytest.approx(each, rel=0.02)
    assert 190 * each <= site["growth"]["bytes"] <= 200 * each
    assert re.search(rf"Growing: \+[^:]*{line(kind)}\): \d+ ", profile.text)
    [advice] = advice_in(profile.report, "only_grows")
    assert profile.process["sites"][advice["site"]] == site and advice["text"] in profile.text

    mended = serve(box, kind, MEND=1)
    [after] = [s for s in mended.sites(kind=kind) if s["calls"] == 200 and s["largest"] == each]
    assert site["peak"] - after["peak"] == pytest.approx(advice["saves"], rel=0.25)
    assert not growing(mended) and "only_grows" not in mended.advice


def test_it_says_when_the_gpu_will_be_full(box):
    profile = serve(box, "graphs", SIM_CARD=8 * GIB)
    seconds = (8 * GIB - profile.book["peak"]) / (8 * MIB)
    assert profile.device["full_in_s"] == pytest.approx(seconds, rel=0.02)
    assert f"the GPU is full in {seconds // 60:.0f} min" in profile.text
    assert judged(box, "report.json", "--max-growth", "100MiB")[0] == 1
    assert judged(box, "report.json", "--max-growth", "1600MiB")[0] == 0
    assert "full_in_s" not in serve(box, "managed").device


@pytest.mark.parametrize("end", [0, signal.SIGTERM, signal.SIGKILL])
def test_tiny_leaks_are_counted_however_the_server_ends(box, end):
    settings = {"BYTES": 8, "REQUESTS": 9000, "END": int(end), "FORGET": 1}
    profile = serve(box, "allocated", status=-end, **settings)
    [site] = growing(profile)
    growth = site["growth"]
    assert growth["per_cycle"] == 8 and 8800 <= growth["blocks"] == growth["bytes"] / 8 <= 9000
    assert f"{growth['blocks']} blocks, 8 B a cycle" in profile.text
    assert "their pages take 6.0 MiB" in profile.text  # the blocks lie 512 bytes apart
    leaks = shown(box, "--leaks")
    assert leaks.index(line("allocated")) < leaks.index("not grow") < leaks.index(line("weights"))


@pytest.mark.parametrize(
    ("scenario", "status", "bytes_"),
    [("extended", 0, 200 * MIB), ("idle", -15, 100 * MIB), ("then_more", 0, 200 * MIB)],
)
def test_other_shapes_of_a_leak(box, scenario, status, bytes_):
    [site] = growing(serve(box, scenario, status=status))
    assert 0.85 * bytes_ <= site["growth"]["bytes"] <= bytes_


@pytest.mark.parametrize("scenario", ["full_cache", "only_loads", "epochs", "sleeps", "many_sites"])
def test_look_alikes_do_not_grow(box, scenario):
    profile = serve(box, scenario)
    assert profile.process["growth_known"] and not growing(profile)
    assert "only_grows" not in profile.advice and "Nothing grows." in shown(box, "--leaks")


def test_unexplained_memory_that_keeps_rising_is_noted(box):
    profile = serve(box, "hidden")
    risen = re.search(r"Unexplained memory on GPU 0 rose steadily, by (\d+).0 MiB", profile.text)
    assert 180 <= int(risen[1]) <= 200 and not growing(profile)
    assert "unexplained_growth" not in serve(box, "hidden_at_first").notes


@pytest.mark.parametrize("minor", range(9, 16))
def test_the_garbage_collector_is_seen_in_every_python(box, minor):
    python = need(DEPS / f"python-3.{minor}/bin/python", f"Python 3.{minor}")
    profile = box.scenario("garbage.blocks", python)
    collected = {s["label"]: s.get("collected") for s in profile.sites(kind="tensors")}
    assert (collected["counted"], collected["listed"]) == (None, None)
    assert (collected["cyclic"]["blocks"], collected["cyclic"]["bursts"]) == (120, 3)
    assert collected["cyclic"]["largest_burst"] == 40 * MIB
    if minor < 15:
        assert collected["late"]["blocks"] == 20


def test_generated_leaks_are_found_and_healthy_workloads_raise_no_alarm():
    assert sum(run.found > 0 for run in outcomes("leaky", 1000, 100)) >= 95
    assert sum(run.is_false_alarm for run in outcomes("healthy", 1000, 100)) <= 1


def test_the_ledger_stops_growing_with_the_run(box):
    def records(requests):
        settings = {"BYTES": 8, "REQUESTS": requests, "END": 9, "VRAMTRACK_SAMPLE_MS": 0}
        box.preloaded(SERVERS, "allocated", **settings)
        [ledger] = box.files("*.ledger")
        used = int.from_bytes(ledger.read_bytes()[16:24], "little")
        ledger.unlink()
        return used

    assert records(10000) == records(3000)


def test_top_shows_the_growth_of_a_server_that_never_exits(box):
    settings = environment(LD_PRELOAD=LIBRARY, WAIT=1, VRAMTRACK_SAMPLE_MS=0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([SERVERS, "graphs"], cwd=box.path, env=settings, **pipes) as server:
        assert server.stdout.readline() == b"served\n"
        screen = box.command("top", "--once", server.pid).stdout
    assert re.search(rf"rising floor: \+15\d\d.0 MiB, 8.0 MiB a second, .*{line('graphs')}", screen)
    assert "the GPU is full in" in screen


def facts_on_the_page(box):
    box.command("report", "report.json", "-o", "page.html")
    with chromium() as browser, tab(browser) as page:
        load(page, box.path / "page.html")
        return flat(page.inner_text("#facts"))


def test_the_summary_the_page_the_list_and_check_agree_on_what_leaked(box):
    profile = serve(box, "managed", FORGET=1)
    grown = f"+{growing(profile)[0]['growth']['bytes'] / MIB:.1f} MiB"
    assert f"Leaked 1400.0 MiB Growth {grown}" in facts_on_the_page(box)
    assert f"Growing: {grown}" in profile.text and f"Growing: {grown}" in shown(box, "--leaks")
    assert "Leaked: 1400.0 MiB" in profile.text
    assert "never freed: 1400.0 MiB. Of that, 1000.0 MiB does not grow" in shown(box, "--leaks")
    assert judged(box, "report.json", "--max-leaked", 1400 * MIB)[0] == 0
    assert judged(box, "report.json", "--max-leaked", 1400 * MIB - 1)[0] == 1


def test_a_pool_and_what_is_left_in_it_are_not_leaked(box):
    profile = serve(box, "tensors", FORGET=1)
    assert [site["leaked"] for site in profile.process["sites"] if site["leaked"]] == [1000 * MIB]
    assert judged(box, "report.json", "--max-leaked", 1000 * MIB)[0] == 0
    assert "Leaked: 1000.0 MiB" in profile.text and "Leaked 1000.0 MiB" in facts_on_the_page(box)


@pytest.mark.parametrize(
    "text",
    [
        b"leak:make_block\n",
        b"# known\rleak:make_block\r",
        b"\xef\xbb\xbf# known\r\n\r\n  leak:^make_b*k$  \r\nleak:absent",
        "leak:make_block\r\n".encode("utf-16"),
    ],
)
def test_a_suppressed_leak_is_left_out_and_counted(box, text):
    grown = growing(serve(box, "allocated", FORGET=1))[0]["growth"]["bytes"]
    (box.path / "known.supp").write_bytes(text)
    flags = ["--suppress", "known.supp"]
    counted = f"1 site, with {grown / MIB:.1f} MiB of growth and 400.0 MiB never freed"
    for view in (shown(box, *flags), shown(box, *flags, "--leaks")):
        assert counted in view and "Growing" not in view and "only grows" not in view
    limits = ["--max-growth", 0, "--max-leaked", 1000 * MIB]
    assert judged(box, "report.json", *limits)[0] == 1
    assert judged(box, "report.json", *limits, *flags)[0] == 0


def test_a_wrong_file_of_suppressions_is_refused_by_its_line(box):
    serve(box, "allocated")
    (box.path / "wrong.supp").write_text("leak:fine\nrace:other\n")
    result = box.command("report", "report.json", "--suppress", "wrong.supp")
    assert result.returncode == 2 and 'wrong.supp, line 2: "race:other"' in result.stderr
    (box.path / "tied.supp").write_text("leak:^block\nleak:make$\n")
    assert "Growing" in shown(box, "--suppress", "tied.supp")


def test_growth_is_unknown_in_a_report_that_did_not_watch_for_it(box):
    report = serve(box, "full_cache").report
    del report["processes"][0]["growth_known"]
    (box.path / "report.json").write_text(json.dumps(report))
    assert "Growth is unknown" in flat(shown(box, "--leaks"))
