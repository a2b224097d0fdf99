"""Finds what took a test over its limit, from a report of the run so far."""

from __future__ import annotations

import inspect
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vramtrack._limit import Excess, device_name
from vramtrack._process import report

_ROWS = 8
_OUTSIDE_THE_FOOTPRINT = ("managed", "pinned", "imported", "tensors")
# What a library sets up once for a process is paid for by whichever test comes first.
_SET_UP = re.compile(
    r"(at::cuda::(getCurrentCUDABlas(Lt)?Handle|getCUDABlasLtWorkspace)"
    r"|cu(blas(Lt)?|dnn|sparse|solver(Dn|Sp))Create(_v2)?)$"
)


def _size(size: int) -> str:
    return f"{size / 2**20:.1f} MiB" if size >= 2**20 else f"{size} B"


def _headline(excess: Excess) -> str:
    figure = "allocated, outside pools," if excess.kind == "unpooled" else excess.kind
    return (
        f"vram_limit: {figure} on {device_name(excess.device)} grew by "
        f"{_size(excess.growth)}, {_size(excess.growth - excess.limit)} over the limit of "
        f"{_size(excess.limit)}"
    )


def _where(frame: dict[str, Any]) -> str:
    place = f"{frame['file']}:{frame['line']}" if frame.get("file") else frame.get("module")
    return f"{frame.get('function') or '?'}  {place or '?'}"


def _is_test(frame: dict[str, Any], test: Any) -> bool:
    code = getattr(inspect.unwrap(test), "__code__", None)
    return (
        code is not None
        and (frame.get("function") or "").split(".")[-1] == code.co_name
        and Path(frame.get("file") or "").name == Path(code.co_filename).name
    )


def _sites(process: dict[str, Any], excess: Excess) -> Iterator[dict[str, Any]]:
    for site in process["sites"]:
        if excess.kind == "footprint":
            counts = site["kind"] not in _OUTSIDE_THE_FOOTPRINT
        elif excess.kind == "unpooled":
            counts = site["kind"] == "allocated" and not site.get("pool")
        else:
            counts = site["kind"] == excess.kind
        on_device = site["device"] == (None if excess.device == "cpu" else excess.device)
        if counts and on_device and site["peak"]:
            yield site


def _test_frame(process: dict[str, Any], site: dict[str, Any], test: object) -> int | None:
    """The frame of the test under which a site allocated, or recorded its backward pass."""
    stack: list[int] = site["stack"] + (site.get("forward") or [])
    return next((index for index in stack if _is_test(process["frames"][index], test)), None)


def _without_set_up(process: dict[str, Any], excess: Excess, kept: int, test: object) -> Excess:
    """Leaves out the handles and workspaces that libraries took under this test, and still hold."""
    if excess.kind not in ("allocated", "unpooled", "tensors"):
        return excess
    set_up = sum(
        site["current"]
        for site in _sites(process, excess)
        if not site.get("pool")
        and _test_frame(process, site, test) is not None
        and any(_SET_UP.match(process["frames"][i].get("function") or "") for i in site["stack"])
    )
    # An earlier case of the same test function may have been the one that took them.
    return excess._replace(growth=excess.growth - min(set_up, kept))


def _lines(process: dict[str, Any], excess: Excess, test: object) -> list[str]:
    frames = process["frames"]
    under_test: list[tuple[int, str]] = []
    elsewhere: list[tuple[int, str]] = []
    for site in _sites(process, excess):
        headline = site.get("headline")
        label = site["kind"] if headline is None else _where(frames[headline])
        own = _test_frame(process, site, test)
        if own is not None and own != headline:
            label += f", from line {frames[own]['line']} of the test"
        (elsewhere if own is None else under_test).append((site["peak"], label))

    tables = [("Lines under this test", under_test)]
    if sum(size for size, _ in under_test) < excess.growth:
        tables.append(("Lines of other threads, fixtures and tests", elsewhere))
    lines = []
    for title, rows in tables:
        if rows:
            lines.append(f"{title}, each with its own peak in this run:")
        for size, label in sorted(rows, reverse=True)[:_ROWS]:
            lines.append(f"{_size(size):>14}  {label}")
        if len(rows) > _ROWS:
            lines.append(f"{'':>14}  and {len(rows) - _ROWS} more")
    return lines


def judge(excesses: dict[Excess, int], test: object) -> str:
    """The test's failure, or "" if only the set-up of libraries took it over.

    With each excess comes the part of its growth that is still held.
    """
    try:
        with tempfile.TemporaryDirectory() as folder:
            [process] = json.loads(report(Path(folder, "report.json")).read_bytes())["processes"]
    except OSError as error:
        return "\n".join([*map(_headline, excesses), f"The lines are unknown: {error}"])
    own = (_without_set_up(process, excess, kept, test) for excess, kept in excesses.items())
    return "\n\n".join(
        "\n".join([_headline(excess), *_lines(process, excess, test)])
        for excess in own
        if excess.growth > excess.limit
    )
