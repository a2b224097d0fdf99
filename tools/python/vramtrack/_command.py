"""Finds the native command that belongs to this package."""

from __future__ import annotations

import importlib.metadata
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


def _candidates() -> Iterator[Path]:
    # In a tracked process, the command must be of the same build as the library.
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        if line.endswith(b"/libvramtrack.so"):
            library = Path(os.fsdecode(line.split(maxsplit=5)[5]))
            yield library.parent.parent / "bin/vramtrack"
            yield library.parent / "vramtrack"
    # A wheel's record says where its files went, whatever the scheme of the installation.
    for distribution in importlib.metadata.distributions(name="vramtrack"):
        for file in distribution.files or []:
            if file.parts[-2:] == ("bin", "vramtrack"):
                yield Path(file.locate())
    # A tarball has the package in share/vramtrack/python.
    yield Path(os.path.normpath(Path(__file__).resolve().parent / "../../../../bin/vramtrack"))
    if on_path := shutil.which("vramtrack"):
        yield Path(on_path)


def find_command() -> Path:
    for path in _candidates():
        if path.is_file():
            return path
    raise FileNotFoundError("cannot find the command vramtrack beside its package, or on PATH")
