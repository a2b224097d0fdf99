"""The formats svg, folded, csv and perfetto, the choice of a format, and colour and width."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
from xml.etree import ElementTree

import pytest

from consumers import Metrics, pprof, pprof_top
from harness import COMMAND, MIB, PROGRAMS, SCENARIOS, environment, need
from views import HOSTILE, PICTURED, SPELLED, STEPS_PEAK, pictured, written

FORMATS = ("text", "json", "markdown", "html", "svg", "csv", "folded", "perfetto")


def folded(box, *flags):
    lines = written(box, "--format", "folded", *flags).splitlines()
    return [(line.rpartition(" ")[0].split(";"), int(line.rpartition(" ")[2])) for line in lines]


def total(lines):
    return sum(size for _, size in lines)


def flame_graph(box):
    """The titles of the boxes that Brendan Gregg's flamegraph.pl draws."""
    tool = need("/usr/share/perl5/Devel/NYTProf/flamegraph.pl", "libdevel-nytprof-perl")
    written(box, "-o", "peak.folded")
    result = box.plain("perl", tool, "--countname", "bytes", "peak.folded")
    assert (result.returncode, result.stderr) == (0, "")
    return [title.text for title in ElementTree.fromstring(result.stdout).findall(".//{*}title")]


def table(box, *flags):
    return list(csv.DictReader(io.StringIO(written(box, "--format", "csv", *flags)), strict=True))


def texts(box, *flags):
    picture = ElementTree.fromstring(written(box, "--format", "svg", *flags))
    return [
        "".join(e.itertext()).strip() for e in picture.iter() if e.tag.endswith(("text", "title"))
    ]


def events(box, *flags):
    return json.loads(written(box, "--format", "perfetto", *flags))["traceEvents"]


def two_ranks(box):
    rank = " ".join(map(str, (*PICTURED, "rank")))
    return box.run("sh", "-c", f"RANK=0 {rank}; RANK=1 {rank}")


def test_a_real_flame_graph_tool_reads_folded(box):
    pictured(box, "steps")
    titles = flame_graph(box)
    assert f"all ({STEPS_PEAK:,} bytes, 100%)" in titles
    assert any(re.match(rf"load_weights \(model.py:\d+\) \({600 * MIB:,} bytes", t) for t in titles)
    assert total(folded(box, "--leaks")) == 6 * 30 * MIB
    assert total(folded(box, "--cumulative")) == (600 + 6 * (8 * 101 + 30)) * MIB


@pytest.mark.parametrize("page", [64 << 10, 4 * MIB])
def test_folded_adds_up_whatever_the_sign_of_unexplained(box, page):
    profile = pictured(box, "odd_sizes", SIM_PAGE=page)
    assert (profile.device["peak"]["unexplained"] < 0) == (page < 2 * MIB)
    lines = folded(box)
    assert total(lines) == profile.device["peak"]["footprint"]
    assert all(size > 0 for _, size in lines)


def test_tensors_are_apart_from_the_footprint_and_unknown_leaks_are_no_empty_file(box):
    profile = pictured(box, "runs_out", status=-signal.SIGABRT)
    assert total(folded(box)) == profile.device["peak"]["footprint"]
    assert total(folded(box, "--tensors")) == 1300 * MIB
    assert "GPU tensors: peak 1300.0 MiB" in texts(box, "--tensors")
    assert {"cuMemAlloc failed", "tensors, at their own peak"} <= set(texts(box))
    assert [e["name"] for e in events(box) if e["ph"] == "i"] == ["cuMemAlloc failed"]
    assert {row["leaked"] for row in table(box)} == {""}
    result = box.command("report", "report.json", "--leaks", "-o", "leaks.folded")
    assert (result.returncode, box.files("*.folded")) == (2, [])
    assert "no normal end" in result.stderr


def test_csv(box):
    pictured(box, "steps")
    rows = table(box)
    assert sum(int(row["at_peak"]) for row in rows) == STEPS_PEAK
    [row] = [row for row in rows if row["function"] == "remember"]
    assert (row["file"], row["calls"], int(row["leaked"])) == ("cache.py", "6", 180 * MIB)
    assert row["stack"].index("steps (") < row["stack"].index("remember (")

    steps = table(box, "--timeline")
    highest = max(steps, key=lambda step: int(step["high"]))
    assert (int(highest["high"]), highest["phase"]) == (STEPS_PEAK, "step > forward")
    assert (int(highest["code"]), int(highest["rounding"])) == (200 * MIB, 8 * MIB)
    assert steps[0]["phase"] == ""


def test_what_was_not_measured_is_empty_in_csv(box):
    box.run(PROGRAMS / "demo", SIM_NVML="host_pids")
    assert {step["unexplained"] for step in table(box, "--timeline")} == {""}
    assert [row["at_peak"] for row in table(box) if row["kind"] == "unexplained"] == [""]
    assert any(text.endswith("of known kinds") for text in texts(box))


def test_perfetto(box):
    pictured(box, "steps")
    trace = events(box)

    def counter(name):
        return [e for e in trace if e["ph"] == "C" and e["name"] == name]

    peak = max(counter("GPU 0 footprint"), key=lambda e: e["args"]["bytes"])
    assert peak["args"]["bytes"] == STEPS_PEAK
    assert counter("GPU 0 footprint: allocated")[-1]["args"]["bytes"] == 180 * MIB
    slices = [e for e in trace if e["ph"] == "X"]
    assert len(slices) == 18
    assert {"step", "forward"} <= {
        e["name"] for e in slices if 0 <= peak["ts"] - e["ts"] <= e["dur"]
    }


def test_svg_by_kind_and_by_site(box):
    pictured(box, "steps")
    by_kind, by_site = texts(box), texts(box, "--by", "site")
    assert by_kind[by_kind.index("code") - 1] == "200.0 MiB"
    [layer] = [i for i, text in enumerate(by_site) if text.startswith("layer > cuMemAlloc")]
    assert by_site[layer - 1] == "808.0 MiB"
    assert "peak 2066.0 MiB" in by_kind
    assert any("Simulated GPU" in text for text in by_kind)


def test_several_processes_and_the_choice_of_one(box):
    first, second = sorted(two_ranks(box).report["processes"], key=lambda p: p["rank"])
    assert total(folded(box)) == (700 + 300 + 800) * MIB
    assert {tuple(stack[:2]) for stack, _ in folded(box, "--device", "0")} == {
        (f"{p['program']} (pid {p['pid']}, rank {p['rank']})", "GPU 0") for p in (first, second)
    }
    assert "peak 800.0 MiB" in texts(box)
    assert "peak 700.0 MiB" in texts(box, "--rank", "0")
    assert "peak 300.0 MiB" in texts(box, "--pid", second["pid"], "--device", "0")
    assert {row["rank"] for row in table(box, "--device", "1")} == {"1"}

    counters = [e for e in events(box) if e["ph"] == "C"]
    times = [[e["ts"] for e in counters if e["pid"] == p["pid"]] for p in (first, second)]
    assert max(times[0]) < min(times[1])

    second.update(pid=first["pid"], host_id="another")
    (box.path / "report.json").write_text(
        json.dumps({"format": "vramtrack", "version": 1, "processes": [first, second]})
    )
    assert len({e["pid"] for e in events(box)}) == 2


def test_names_stay_text(box):
    pictured(box, "hostile", SIM_LAZY_AT="launch")
    for name in FORMATS:
        assert not re.search("[\x00-\x09\x0b-\x1f\ufffd]", written(box, "--format", name)), name

    stacks = [stack for stack, size in folded(box) if size == 64 * MIB]
    assert len({len(stack) for stack in stacks}) == 1
    names = [name.replace(";", r"\x3b") for name in SPELLED]
    assert all(any(f.startswith(f"{n} (") for f in s) for n, s in zip(names, stacks))
    assert f"all ({(300 + 66 * len(HOSTILE)) * MIB:,} bytes, 100%)" in flame_graph(box)

    guarded = [f"'{name}" if name[0] == "=" else name for name in SPELLED]
    rows = table(box)
    assert [row["function"] for row in rows if row["kind"] == "allocated"] == guarded
    assert [row["kernel"] for row in rows if row["kernel"]] == [rf"{n}\xff" for n in guarded]
    assert {row["phase"] for row in table(box, "--timeline")} >= set(guarded)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@", "+"))]

    assert [e["name"] for e in events(box) if e["ph"] == "X"] == SPELLED
    assert set(texts(box, "--by", "site")) >= set(SPELLED)


@pytest.mark.parametrize("name", FORMATS)
def test_reports_with_nothing_in_them(box, name):
    box.run("true")
    empty = written(box, "--format", name)
    report = box.run(PROGRAMS / "demo").report
    del report["processes"][0]["timeline"]
    (box.path / "report.json").write_text(json.dumps(report))
    parse = {"svg": ElementTree.fromstring, "perfetto": json.loads, "json": json.loads}
    for text in (empty, written(box, "--format", name)):
        assert parse.get(name, str)(text) is not None
    assert empty or name == "folded"


def test_the_suffix_chooses_the_format_unless_a_flag_does(box):
    box.run(PROGRAMS / "demo")
    for suffix in ("json", "html", "svg", "csv", "folded", "md", "log"):
        written(box, "-o", f"out.{suffix}")
        name = {"md": "markdown", "log": "text"}.get(suffix, suffix)
        assert (box.path / f"out.{suffix}").read_text() == written(box, "--format", name)
    written(box, "-o", "out.json", "--format", "perfetto")
    assert "traceEvents" in (box.path / "out.json").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--timeline"], "--timeline does not go with the format text"),
        (["-o", "x.html", "--leaks"], "--leaks does not go with the format html"),
        (["--format", "folded", "--leaks", "--cumulative"], "choose"),
        (["--format", "svg", "--by", "owner"], "--by site or --by kind"),
        (["--rank", "3"], "no process in the report has rank 3"),
        (["--format", "perfetto", "-o", "report.json"], "is an input"),
        (["--pid", "1", "-o", "report.json"], "is an input"),
    ],
)
def test_bad_usage(box, flags, message):
    before = box.run(PROGRAMS / "demo").path.read_bytes()
    result = box.command("report", "report.json", *flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert [path.read_bytes() for path in box.files()] == [before]


def test_a_damaged_timeline_is_named(box):
    report = box.run(PROGRAMS / "demo").report
    report["processes"][0]["timeline"]["tracks"][0]["kinds"]["allocated"][2] = "12"
    (box.path / "report.json").write_text(json.dumps(report))
    result = box.command("report", "report.json", "--format", "svg")
    assert result.returncode == 2
    assert "timeline.tracks[0].kinds.allocated[2] is not a whole number" in result.stderr


def on_terminal(box, columns, *flags, **settings):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = environment(**{"TERM": "xterm", "NO_COLOR": "", **settings})
    command = [COMMAND, "report", "report.json", *flags]
    subprocess.run(command, cwd=box.path, env=env, stdout=theirs, check=True, timeout=60)
    os.write(theirs, b"\0")
    text = b""
    while not text.endswith(b"\0"):
        text += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return text[:-1].decode().replace("\r\n", "\n")


def test_a_terminal_gets_colour_and_its_width(box):
    box.run(PROGRAMS / "demo")
    plain, coloured = written(box), on_terminal(box, 100)
    assert "\x1b" not in plain
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert on_terminal(box, 100, NO_COLOR="1") == on_terminal(box, 100, TERM="dumb") == plain
    assert on_terminal(box, 60, "--format", "markdown") == written(box, "--format", "markdown")

    narrow = on_terminal(box, 72, NO_COLOR="1")
    assert max(map(len, narrow.splitlines())) <= 72 < max(map(len, plain.splitlines()))
    assert re.findall(r"demo\.c:\d+", narrow) == re.findall(r"demo\.c:\d+", plain)


def test_every_export_shows_allocators_and_labels(box):
    box.run(sys.executable, SCENARIOS / "labelled.py", NAMES=json.dumps(HOSTILE))
    blocks = [(stack[-2], stack[-1], size) for stack, size in folded(box, "--tensors")]
    labels = [f"[label {name}]".replace(";", r"\x3b") for name in SPELLED]
    assert blocks == [(label, "[tensors arena]", 4 * MIB) for label in labels]
    assert (["[arena's pool]", "[allocated cuMemAlloc]"], 64 * MIB) in folded(box)

    rows = [row for row in table(box) if row["allocator"] == "arena"]
    assert [row["label"].lstrip("'") for row in rows] == ["", *SPELLED]
    assert (rows[0]["row"], rows[0]["at_peak"]) == ("arena's pool", str(64 * MIB))
    assert ",".join(rows[0]).startswith("pid,rank,program,device,kind,owner,api,kernel,at_peak")

    assert {"GPU blocks: peak 24.0 MiB"} <= set(texts(box, "--tensors"))
    assert any(text.endswith("with arena") for text in texts(box))
    counters = {e["name"] for e in events(box) if e["ph"] == "C"}
    for name in SPELLED:
        assert any(text.startswith(name) for text in texts(box, "--tensors"))
        assert any(counter.startswith(f"GPU 0 tensors of arena at {name}") for counter in counters)

    metrics = Metrics(box, written(box, "--format", "prometheus"))
    assert metrics.one("allocator_reserved_bytes", allocator="arena") == 64 * MIB
    for name in SPELLED:
        assert metrics.one("tensor_site_bytes", allocator="arena", label=name) == 4 * MIB
    written(box, "-o", "labelled.pb.gz", "--tensors")
    assert (
        pprof_top(box, "-sample_index=peak_space", "labelled.pb.gz")[1]["[arena's pool]"]
        == 64 * MIB
    )
    chosen = ("-tagfocus=label=__proto__", "-tagshow=allocator", "-tags", "labelled.pb.gz")
    assert re.search(r"4(\.0+)?MB \( *100%\): arena", pprof(box, *chosen))
