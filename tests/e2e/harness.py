"""Runs programs behind the library, on the simulator unless told otherwise."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
LIBRARY = BUILD / "lib/libvramtrack.so"
COMMAND = BUILD / "bin/vramtrack"
SIM = BUILD / "sim"
PROGRAMS = BUILD / "tests/programs"
SOURCES = ROOT / "tests/programs"
SCENARIOS = ROOT / "tests/e2e/scenarios"
DEPS = ROOT / ".deps"
MIB = 1 << 20
GIB = 1 << 30
IN_SUM = (
    "allocated",
    "rounding",
    "pool_cache",
    "context",
    "code",
    "local_memory",
    "graphs",
    "objects",
)

# What NVIDIA's documentation leaves open, set each way.
DRIVERS = {
    "as_guessed": {},
    "small_pages": {"SIM_PAGE": 64 << 10},
    "large_pages": {"SIM_PAGE": 4 * MIB, "SIM_POOL_STEP": 64 * MIB},
    "no_sharing": {"SIM_SHARE": 0, "SIM_POOL_STEP": 2 * MIB, "SIM_LAZY_AT": "launch"},
}


def need(path, what):
    """Skips for users if a real part is missing, and fails in CI."""
    if path is None or not Path(path).exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return Path(path)


def line_of(source, mark):
    """The number of the line that ends in a comment with @mark."""
    lines = Path(source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if line.rstrip(" */").endswith(f"@{mark}")]
    return number


def environment(**settings):
    ours = (
        "VRAMTRACK_",
        "SIM_",
        "CUDA_VISIBLE",
        "CUDA_MODULE",
        "CUDA_DEVICE",
        "NVTX_",
        "LD_PRELOAD",
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    env["LD_LIBRARY_PATH"] = str(SIM)
    env["PYTHONPATH"] = f"{ROOT / 'tools/python'}:{SCENARIOS}"
    env["PYTHONDONTWRITEBYTECODE"] = "1"
    env.update({name: str(value) for name, value in settings.items()})
    return env


def execute(arguments, cwd, **settings):
    return subprocess.run(
        [str(argument) for argument in arguments],
        cwd=cwd,
        env=environment(**settings),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        check=False,
        stdin=subprocess.DEVNULL,
    )


def flat(text):
    """Text as one line, whatever its wrapping and its columns."""
    return " ".join(text.split())


COUNTED = ("allocated", "managed", "imported", "pinned")
# With one of these notes, the report itself says that its counts are incomplete.
GAPS = {"stopped", "blind_spot", "bypass", "array_format"}
# The books cannot be held against a program that still allocates during its exit, or that frees
# after CUDA has shut down. Such a free is refused, and still shows that the block is no leak.
UNSETTLED = {"SIM_BOOKS": os.devnull}


def _total(process, ordinal, kinds, field):
    sites = (s for s in process["sites"] if s["device"] == ordinal and s["kind"] in kinds)
    return sum(site.get(field) or 0 for site in sites)


def _accounts(process):
    return [(None, process["host"]), *((d["ordinal"], d) for d in process["devices"])]


def check_invariant(process):
    """The converter adds `peak` and `current` up from the sites, so those prove nothing. `max` is
    the library's own running total, which it keeps apart from the sites."""
    for site in process["sites"]:
        if site["kind"] in IN_SUM and site["peak"] is not None:
            assert 0 <= site["at_peak"] <= site["peak"] <= site["total"]
            assert 0 <= site["current"] <= site["peak"]
    if not process["complete"]:  # a kill may have come between a site's update and the total's
        return
    for ordinal, account in _accounts(process):
        for kind in (*COUNTED, "tensors"):
            if account["max"].get(kind) is not None:
                assert _total(process, ordinal, [kind], "at_max") == account["max"][kind], kind
        if ordinal is not None:
            explained = _total(process, ordinal, IN_SUM, "at_peak")
            assert explained + (account["peak"]["unexplained"] or 0) == account["max"]["footprint"]


def check_against_books(process, books):
    """Holds the sites against what the simulator gave out to this process."""
    if not process["complete"] or GAPS & {note["note"] for note in process["notes"]}:
        return
    for ordinal, account in _accounts(process):
        book = books["host"] if ordinal is None else books["devices"][ordinal]
        for kind in COUNTED:
            assert _total(process, ordinal, [kind], "current") == book["current"][kind], kind
        if books["several_threads"]:  # the two may then have seen the calls in different orders
            continue
        for kind in COUNTED:
            assert _total(process, ordinal, [kind], "at_max") == book["max"][kind], kind
        if account.get("meter") == "process":
            assert account["max"]["footprint"] <= book["peak"]


@dataclass
class Profile:
    stdout: str
    stderr: str
    path: Path
    books: dict

    def __post_init__(self):
        self.report = json.loads(self.path.read_text())
        for process in self.report["processes"]:
            check_invariant(process)
            if process["pid"] == self.books.get("pid"):
                check_against_books(process, self.books)
        self.text = flat(self.stderr)

    @property
    def process(self):
        [process] = self.report["processes"]
        return process

    @property
    def device(self):
        return self.process["devices"][0]

    @property
    def book(self):
        return self.books["devices"][0]

    @property
    def advice(self):
        return [item["rule"] for item in self.process["advice"]]

    @property
    def notes(self):
        return [item["note"] for item in self.process["notes"]]

    def sites(self, **wanted):
        return [s for s in self.process["sites"] if all(s.get(k) == v for k, v in wanted.items())]

    def site(self, **wanted):
        [site] = self.sites(**wanted)
        return site

    def headline(self, site):
        return self.process["frames"][site["headline"]]

    def place(self, site):
        frame = self.headline(site)
        return Path(frame["file"]).name, frame["line"]

    def functions(self, site):
        return [self.process["frames"][index]["function"] for index in site["stack"]]


class Sandbox:
    """An empty folder to run things in."""

    def __init__(self, path):
        self.path = path / "work"
        self.path.mkdir()
        self.books = path / "books.json"

    def plain(self, *arguments, **settings):
        return execute(arguments, self.path, **settings)

    def preloaded(self, *arguments, **settings):
        return self.plain(*arguments, **{"LD_PRELOAD": LIBRARY, **settings})

    def command(self, *arguments, **settings):
        return self.plain(COMMAND, *arguments, **settings)

    def files(self, pattern="*"):
        return sorted(self.path.glob(pattern))

    def _profile(self, result, status, path):
        assert result.returncode == status, result.stdout + result.stderr
        books = json.loads(self.books.read_text()) if self.books.exists() else {}
        return Profile(result.stdout, result.stderr, path(), books)

    def profile(self, *arguments, status=0, **settings):
        """With LD_PRELOAD alone."""
        before = set(self.files())
        self.books.unlink(missing_ok=True)
        result = self.preloaded(*arguments, **{"SIM_BOOKS": self.books, **settings})

        def path():
            [report] = set(self.files("vramtrack.*")) - before
            return report

        return self._profile(result, status, path)

    def run(self, *arguments, status=0, **settings):
        """With `vramtrack run`."""
        self.books.unlink(missing_ok=True)
        settings.setdefault("SIM_BOOKS", self.books)
        result = self.command("run", "-o", "report.json", "--", *arguments, **settings)
        return self._profile(result, status, lambda: self.path / "report.json")

    def scenario(self, name, python=sys.executable, **settings):
        """Runs "file.function" from the folder of scenarios."""
        file, function = name.split(".")
        return self.run(python, SCENARIOS / f"{file}.py", function, **settings)


def scenarios_in(file):
    lines = (SCENARIOS / f"{file}.py").read_text().splitlines()
    names = [line[4:].split("(")[0] for line in lines if line.startswith("def ")]
    return [f"{file}.{name}" for name in names if not name.startswith("_")]
