"""The IPython extension. It gets IPython's objects as arguments, and is loaded only by IPython.

A cell magic would run the cell's code itself, which changes its tracebacks and its result, and
rules out a top-level await. So ``%%vramtrack`` is rewritten to a line that starts the measurement.
IPython then runs the cell as any other, and the measurement ends with the cell.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import json
import linecache
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vramtrack._command import find_command
from vramtrack._process import report, usage

_HOW_TO_START = (
    "vramtrack is not loaded into this kernel, so cells run without being measured.\n"
    "In Jupyter, run `{python} -m vramtrack kernel install`, reload the page, and choose the "
    'kernel "Python 3 (vramtrack)".\n'
    "In a terminal, start IPython with `vramtrack run -- ipython`."
)
_LACK_OF_MEMORY = re.compile(r"memory|exhausted|alloc|\boom\b", re.IGNORECASE)
_DEVICES = range(64)


class _Api(ctypes.Structure):
    """vramtrack_notebook_1 of interpose/entry/notebook.c."""

    _fields_ = (
        ("begin_stretch", ctypes.CFUNCTYPE(None)),
        ("end_stretch", ctypes.CFUNCTYPE(ctypes.c_bool)),
        ("lacks_of_memory", ctypes.CFUNCTYPE(ctypes.c_uint64)),
    )


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _read_the_meter() -> None:
    """Memory that no hook saw belongs to the cell in which it came, and not to a later one."""
    for device in _DEVICES:
        usage(device=device)


def _run_command(arguments: list[str], given: str = "") -> str:
    """Returns what the command prints. Raises OSError with its message if it fails."""
    variables = {key: value for key, value in os.environ.items() if key != "LD_PRELOAD"}
    result = subprocess.run(
        [find_command(), *arguments],
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=variables,
        check=False,
    )
    if result.returncode:
        raise OSError(result.stderr.partition("\n")[0].removeprefix("vramtrack: "))
    return result.stdout


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _is_about_memory(error: BaseException | None) -> bool:
    """Libraries also run out of memory and recover, and a later error has nothing to do with it."""
    return any(
        _LACK_OF_MEMORY.search(f"{type(link).__name__} {link.args}") for link in _chain(error)
    )


class _Extension:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.api: _Api | None = None
        with contextlib.suppress(ValueError):
            self.api = _Api.in_dll(ctypes.CDLL(None), "vramtrack_notebook_1")
        # A cell may run others, as %%capture does. These are the running ones, the outermost first.
        self.running: list[object] = []
        self.measured_depth: int | None = None
        self.flags: list[str] = []
        self.lacks_explained = self.api.lacks_of_memory() if self.api else 0

    def rewrite(self, lines: list[str]) -> list[str]:
        found = re.fullmatch(r"%%vramtrack(\s.*|)", lines[0].rstrip()) if lines else None
        if not found:
            return lines
        start = f"get_ipython().run_line_magic('vramtrack', {found[1].strip()!r})\n"
        if lines[1:] and lines[1].startswith("%%"):
            return [start, self.shell.transform_cell("".join(lines[1:]))]
        return [start, *lines[1:]]

    def magic(self, line: str, cell: str | None = None) -> None:
        """Show what GPU memory this cell took, kept and peaked at, by its lines.

        %%vramtrack [--top N] [--by site|owner|kind|allocator|label|category|layer|operator]
                    [--skip PATTERN] [--mine PATTERN]

        With one percent sign, it measures from its line to the end of the cell.
        """
        if cell is not None:
            self.shell.run_cell(f"%%vramtrack {line}\n{cell}")
        elif not self.api:
            _say(_HOW_TO_START.format(python=sys.executable))
        else:
            self.flags = self.checked_flags(line)
            self.measured_depth = len(self.running)
            _read_the_meter()
            self.api.begin_stretch()

    def checked_flags(self, line: str) -> list[str]:
        """A mistyped flag is refused before the cell runs, for that may take hours."""
        try:
            flags = shlex.split(line, comments=True)
            if flags and _run_command(["--cell", *flags]):
                raise ValueError("for help, run: %vramtrack?")
        except (OSError, ValueError) as error:
            raise importlib.import_module("IPython.core.error").UsageError(error) from None
        return flags

    def before_cell(self, info: object) -> None:
        if self.api and not self.running:
            self.lacks_explained = self.api.lacks_of_memory()
        self.running.append(info)

    def after_cell(self, result: Any) -> None:
        # IPython also calls this for an empty cell, for which it has not called `before_cell`.
        if result is not None and self.running and result.info is not self.running[-1]:
            return
        depth = len(self.running)
        del self.running[-1:]
        if not self.api:
            return
        measured = self.measured_depth is not None and depth <= self.measured_depth
        if measured:
            self.measured_depth = None
            _read_the_meter()
            if not self.api.end_stretch():
                return _say("vramtrack: tracking has stopped, so this cell was not measured")
        lacks = self.api.lacks_of_memory()
        ran_out = lacks > self.lacks_explained and _is_about_memory(result and result.error_in_exec)
        if ran_out:
            self.lacks_explained = lacks
        if measured or ran_out:
            try:
                self.show(measured, ran_out)
            except OSError as error:
                _say(f"vramtrack: {error}")

    def show(self, measured: bool, ran_out: bool) -> None:
        display = importlib.import_module("IPython.display").display
        snapshot = self.snapshot()
        if ran_out and (verdict := _run_command(["--verdict"], snapshot)):
            title = "vramtrack: GPU memory ran out in this cell."
            display({"text/plain": f"{title}\n{verdict}"}, raw=True)
        if measured:
            display(json.loads(_run_command(["--cell", *self.flags, "-"], snapshot)), raw=True)

    def cell_files(self) -> dict[str, tuple[str, str]]:
        """For the last part of each cell's file name: the whole name, and one such as In[3]."""
        describe = getattr(self.shell.compile, "format_code_name", lambda path: None)
        described = {path: describe(path) for path in list(linecache.cache)}
        return {Path(path).name: (path, words[1]) for path, words in described.items() if words}

    def snapshot(self) -> str:
        """A report of the run so far, in which cells have their names and frames their code."""
        with tempfile.TemporaryDirectory() as folder:
            text = report(Path(folder, "report.json")).read_text(encoding="utf-8")
        cells = self.cell_files()
        # The names also stand in sentences, such as advice.
        pattern = r"(?:[\w.-]+/)*(\d+\.py|<ipython-input-[\w-]+>)"
        text = re.sub(
            rf"(?<![\w./-]){pattern}",
            lambda found: cells[found[1]][1] if found[1] in cells else found[0],
            text,
        )
        snapshot = json.loads(text)
        paths = {name: path for path, name in cells.values()}
        for frame in snapshot["processes"][0]["frames"]:
            if frame.get("file") in paths and frame.get("line"):
                source = linecache.getline(paths[frame["file"]], frame["line"]).strip()
                frame["source"] = source.encode(errors="backslashreplace").decode()
        return json.dumps(snapshot)


_loaded: dict[object, _Extension] = {}


def load(shell: Any) -> None:
    """Our kernel loads the extension at its start, so `%load_ext` may be the second call."""
    if shell not in _loaded:
        extension = _loaded[shell] = _Extension(shell)
        shell.input_transformers_cleanup.append(extension.rewrite)
        shell.register_magic_function(extension.magic, "line_cell", "vramtrack")
        shell.events.register("pre_run_cell", extension.before_cell)
        shell.events.register("post_run_cell", extension.after_cell)
    if not _loaded[shell].api:
        _say(_HOW_TO_START.format(python=sys.executable))


def unload(shell: Any) -> None:
    if extension := _loaded.pop(shell, None):
        shell.input_transformers_cleanup.remove(extension.rewrite)
        for magics in shell.magics_manager.magics.values():
            magics.pop("vramtrack", None)
        shell.events.unregister("pre_run_cell", extension.before_cell)
        shell.events.unregister("post_run_cell", extension.after_cell)
        if extension.api:
            extension.api.end_stretch()
