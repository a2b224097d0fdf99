"""`vramtrack run`, and what all commands have in common."""

import gzip
import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess

import pytest

from harness import COMMAND, MIB, PROGRAMS, environment, flat
from jobs import JOB, MODEL, line, record


def test_the_demo_has_a_context_a_peak_and_a_leak(box):
    profile = box.profile(PROGRAMS / "demo")
    assert profile.path.name == f"vramtrack.demo.{profile.process['pid']}.json"
    assert profile.device["peak"]["footprint"] == profile.book["peak"]
    assert "as nvidia-smi counts this process" in profile.text and "Leaked:" in profile.text
    assert profile.stderr.endswith(f"Full report: vramtrack report {profile.path.name}\n")
    assert profile.stderr.startswith(box.command("report", profile.path).stdout)


@pytest.mark.parametrize("status", [0, 1, 42, 255])
def test_the_status_is_the_programs(box, status):
    result = box.command("run", "sh", "-c", f"echo out; echo err >&2; exit {status}")
    assert (result.returncode, result.stdout) == (status, "out\n")
    assert result.stderr == "err\nvramtrack: no process used CUDA\n"
    assert not box.files()


def test_a_program_that_cannot_start(box):
    result = box.command("run", "--", "./absent")
    assert result.returncode == 127 and "cannot run ./absent: No such file" in result.stderr
    assert box.command("run", "--", "/").returncode == 126


def test_flags_after_the_program_are_its_own(box):
    assert box.command("run", "echo", "-o", "--help").stdout == "-o --help\n"


def test_a_tree_is_one_report(box, tmp_path):
    script = f"{MODEL} 100 60 & cd /; {MODEL} 10 6; wait"
    result = box.command("run", "sh", "-c", script, TMPDIR=tmp_path)
    [path] = box.files()
    processes = json.loads(path.read_text())["processes"]
    assert sorted(p["devices"][0]["max"]["allocated"] for p in processes) == [16 * MIB, 160 * MIB]
    assert result.stderr.count("Full report") == 1
    assert not list(tmp_path.glob("vramtrack*"))


def test_where_the_report_goes(box):
    for arguments in (["-o", "a/b/"], ["--dir", "a/b"]):
        assert box.command("run", *arguments, MODEL, 2, 2).returncode == 0
    assert len(box.files("a/b/vramtrack.model_before.*.json")) == 2
    assert box.command("run", "--dir", "c", "-o", "page.html", MODEL, 2, 2).returncode == 0
    assert "<html" in (box.path / "page.html").read_text() and len(box.files("c/*.json")) == 1
    assert box.run("true").report["processes"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "absent/report.json"], "cannot write absent/report.json"),
        (["--tensors", "some"], "--tensors takes cuda|all|off"),
        (["--log", "lots"], "--log takes SIZE"),
        (["--outp", "x"], "did you mean --output?"),
    ],
)
def test_a_bad_flag_stops_it_before_the_program_runs(box, arguments, cause):
    result = box.command("run", *arguments, "touch", "ran")
    assert result.returncode == 2 and cause in result.stderr and not box.files()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_signals_are_passed_on_and_the_report_still_comes(box, number):
    with subprocess.Popen(
        [COMMAND, "run", "-o", "report.json", JOB, "waits"],
        cwd=box.path,
        env=environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # noqa: PLW1509
    ) as run:
        run.stdout.readline()
        run.send_signal(number)
        assert run.wait(60) == -number
    assert json.loads((box.path / "report.json").read_text())["processes"][0]["signal"] == number


def test_leaks_stacks_and_one_device(box):
    box.run(MODEL, 100, 60, 10)
    leaks = flat(box.command("report", "report.json", "--leaks").stdout)
    assert "10.0 MiB 100% allocated" in leaks and line("model.c", "cache") in leaks
    assert "load_weights" not in leaks
    stacks = flat(box.command("report", "report.json", "--stacks").stdout)
    assert f"> load_weights {line('model.c', 'weights')} main model.c:" in stacks
    assert "peak 470 MiB" in box.command("report", "report.json", "--device", 0).stdout
    result = box.command("report", "report.json", "--device", 1)
    assert result.returncode == 2 and "GPU 1" in result.stderr


def test_a_view_never_replaces_its_input(box):
    before = box.run(MODEL, 2, 2).path.read_text()
    result = box.command("report", "report.json", "--format", "text", "-o", "./report.json")
    assert result.returncode == 2 and (box.path / "report.json").read_text() == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "-o", "app", "./app", 2, 2],
        ["run", "-o", "in/run.json", "cat", "in/run.json"],
        ["run", "-o", "in/run.json", "echo", "--config=in/../in/run.json"],
        ["report", "in", "--format", "csv", "-o", "in/run.json"],
        ["diff", "in", "in", "-o", "in/run.json"],
        ["check", "in", "--max-leaked", 0, "-o", "in/run.json"],
        ["baseline", "in", "-o", "link.json"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_no_output_replaces_an_input(box, arguments):
    (box.path / "in").mkdir()
    record(box, "in/run.json", shutil.copy(MODEL, box.path / "app"), 2, 2)
    (box.path / "link.json").symlink_to("in/run.json")
    before = [(box.path / name).read_bytes() for name in ("app", "in/run.json")]
    result = box.command(*arguments)
    assert result.returncode == 2 and "is an input" in result.stderr
    assert [(box.path / name).read_bytes() for name in ("app", "in/run.json")] == before


def test_quiet_prints_errors_alone(box):
    result = box.command("run", "--quiet", MODEL, 2, 2)
    assert (result.returncode, result.stderr, len(box.files("*.json"))) == (0, "", 1)
    assert "cannot run" in box.command("run", "--quiet", "./absent").stderr


def test_the_summary_takes_skip(box):
    text = flat(box.command("run", "--skip", "load_weights", MODEL, 100, 60).stderr)
    assert "main > load_weights" in text and line("model.c", "weights") not in text


def test_only_known_suffixes_name_a_view(box):
    for name in ("a.pb.gz", "a.prom", "a.gz", "a.pb", "a.txt"):
        assert box.command("run", "-o", name, MODEL, 2, 2).returncode == 0
    assert b"load_weights" in gzip.decompress((box.path / "a.pb.gz").read_bytes())
    assert "# TYPE vramtrack_" in (box.path / "a.prom").read_text()
    for name in ("a.gz", "a.pb", "a.txt"):
        assert json.loads((box.path / name).read_text())["processes"]


def test_a_slow_merge_shows_progress_on_a_terminal_alone(box):
    report = box.run(MODEL, 2, 2).path
    ours, theirs = pty.openpty()
    command = [COMMAND, "report", report, "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "env": environment()}
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, **pipes) as in_a_log,
        subprocess.Popen(command, stderr=theirs, **pipes) as on_a_terminal,
    ):
        assert select.select([ours], [], [], 60)[0]
        assert b"Reading 2 of 2 files" in os.read(ours, 4096)
        on_a_terminal.communicate(report.read_bytes())
        assert in_a_log.communicate(report.read_bytes())[1] == b""
    os.close(ours)
    os.close(theirs)


def test_every_command_has_help_and_a_version(box):
    commands = re.findall(r"^  (\w+) ", box.command("--help").stdout, re.M)
    assert {"run", "report", "diff", "check", "baseline", "gpus", "doctor"} <= set(commands)
    version = box.command("--version").stdout
    assert re.fullmatch(r"vramtrack \d+\.\d+\.\d+\n", version)
    for command in commands:
        text = box.command(command, "--help").stdout
        assert text.startswith(f"Usage: vramtrack {command} ")
        assert max(map(len, text.splitlines())) <= 100
        assert box.command(command, "--version").stdout == version
        assert box.command(command, "--nonsense").returncode == 2
    assert box.command().returncode == box.command("nonsense").returncode == 2
