"""The manual's commands run, and it lists what the product has."""

import json
import re
import shutil

import pytest

from harness import COMMAND, MIB, PROGRAMS, ROOT
from jobs import JOB, MODEL

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def commands_in(name):
    blocks = "".join(re.findall(r"^```(?:sh|yaml)\n(.*?)^```", page(name), re.M | re.S))
    return re.findall(r"^[ -]*(?:run: )?((?:vramtrack|gzip) .*)", blocks, re.M)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("ci.md", {"summary.md": "vramtrack check: passed", "vram.xml": 'failures="0"'}),
        ("bug-reports.md", {"vram.md": "peak 460 MiB", "vram.json": '"complete": false'}),
    ],
)
def test_the_commands_run(box, name, files):
    shutil.copy(JOB, box.path / "app")
    box.preloaded("./app", "killed")
    (box.path / "app").write_text(f"#!/bin/sh\nexec {MODEL} 100 60\n")
    settings = {"PATH": f"{COMMAND.parent}:/usr/bin:/bin", "GITHUB_STEP_SUMMARY": "summary.md"}
    for command in commands_in(name):
        result = box.plain("sh", "-c", command, **settings)
        assert result.returncode == 0, command + result.stderr
    for file, text in files.items():
        assert text in (box.path / file).read_text()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
        assert not anchor or anchor in anchors, (file, anchor)


def test_every_command_flag_and_variable_is_in_the_manual(box):
    manual = "".join(path.read_text() for path in PAGES)
    for command in re.findall(r"^  (\w+) ", box.command("--help").stdout, re.M):
        assert f"vramtrack {command}" in manual
        for word in re.findall(r"--[a-z-]+|VRAMTRACK_\w+", box.command(command, "--help").stdout):
            assert word in manual or word == "--output", (command, word)


def test_every_key_of_a_report_is_described(box):
    described = set(re.findall(r"`(\w+)`", page("format.md") + page("numbers.md")))
    for program in ([JOB, "gives_up"], [PROGRAMS / "cases", "local_array"], [PROGRAMS / "solver"]):
        card = (1200 if program[0] == JOB else 80000) * MIB
        box.command("run", "-o", "r.json", *program, SIM_CARD=card, CUDA_MODULE_LOADING="EAGER")
        [process] = json.loads((box.path / "r.json").read_text())["processes"]
        items = [item for value in process.values() if isinstance(value, list) for item in value]
        keys = set(process).union(*(item for item in items if isinstance(item, dict)))
        assert keys <= described


def test_every_public_key_of_the_code_is_described():
    table = re.search(r"VT_PUBLIC_KEYS.*?\n\n", (ROOT / "tools/report/keys.h").read_text(), re.S)
    keys = set(re.findall(r"X\((\w+)\)", table[0]))
    pages = ("format.md", "numbers.md", "views.md", "out-of-memory.md", "ci.md", "usage.md")
    quoted = re.findall(r"`([^`\n]+)`", "".join(map(page, pages)))
    assert "at_peak" in keys and keys <= set(re.findall(r"\w+", " ".join(quoted)))


def test_no_key_is_read_past_the_table():
    readers = "json_object_get|vt_known|vt_int|vt_real|vt_string|vt_flag|vt_is|vt_length|vt_set"
    for path in (ROOT / "tools").rglob("*.[ch]"):
        assert not re.findall(rf'\b(?:{readers})\(\w+, "\w+"', path.read_text()), path
