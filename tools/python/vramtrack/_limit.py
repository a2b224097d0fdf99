"""A limit on how far memory may grow above what it was when a test began."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple, Union

from vramtrack._process import reset_peak, usage

Device = Union[int, Literal["cpu"]]

_DEVICES = range(64)
# The footprint is not among these, or the first test to use a GPU would pay for its context.
_ASKED_FOR = ("allocated", "unpooled", "managed", "tensors")


class UnknownFigureError(Exception):
    """The limit is on a figure that cannot be measured."""


class Excess(NamedTuple):
    device: Device
    kind: str
    growth: int
    limit: int


def parse_size(size: object) -> int:
    """As the command reads sizes: 2G and 2GiB are binary, 2GB is decimal."""
    if isinstance(size, int) and not isinstance(size, bool) and size >= 0:
        return size
    pattern = r"([0-9]+\.?[0-9]*|\.[0-9]+) *(?:([kmgt])(ib|b)?|b)?"
    match = re.fullmatch(pattern, size.lower()) if isinstance(size, str) else None
    if not match:
        raise ValueError(f'size must be a number of bytes, or such as "1.5GiB", not {size!r}')
    number, prefix, unit = match.groups()
    power = " kmgt".index(prefix or " ")
    return int(Fraction(number) * (1000 if unit == "b" else 1024) ** power)


class Limit:
    def __init__(self, size: int | str, kind: str | None = None, device: Device | None = None):
        self.size, self.kind, self.device = parse_size(size), kind, device
        self._start: dict[tuple[Device, str], int] = {}

    def begin(self) -> None:
        device = "cpu" if self.kind == "pinned" and self.device is None else self.device
        default = ("pinned", "tensors") if device == "cpu" else _ASKED_FOR
        reset_peak()
        for each in _DEVICES if device is None else [device]:
            for kind in default if self.kind is None else [self.kind]:
                current = usage(kind, each).current
                # Tensors become known with the first one, which may come during the test.
                if current is None and kind != "tensors":
                    raise _unknown(each, kind)
                self._start[each, kind] = current or 0

    def excesses(self) -> Iterator[Excess]:
        for (device, kind), start in self._start.items():
            if self.kind is None and kind == _left_out(device):
                continue
            peak = usage(kind, device).peak
            if peak is None and (self.kind or kind != "tensors"):
                raise _unknown(device, kind)
            if peak is not None and peak - start > self.size:
                yield Excess(device, kind, peak - start, self.size)

    def kept(self, excess: Excess) -> int:
        """The part of that growth which is still held."""
        current = usage(excess.kind, excess.device).current or 0
        return max(current - self._start[excess.device, excess.kind], 0)


def _left_out(device: Device) -> str:
    """Whether a pool has to grow depends on what earlier tests left in its cache. So its blocks
    count in place of its segments, wherever the blocks can be seen."""
    return "unpooled" if usage("tensors", device).peak is None else "allocated"


def device_name(device: Device) -> str:
    return "the host" if device == "cpu" else f"GPU {device}"


def _unknown(device: Device, kind: str) -> UnknownFigureError:
    hint = "The summary at exit says why."
    if kind == "tensors":
        hint = (
            "Run with --tensors all."
            if device == "cpu"
            else "It takes --tensors cuda, and a tensor from a pool that vramtrack can see into."
        )
    return UnknownFigureError(
        f"vram_limit cannot be checked: {kind} on {device_name(device)} is not measured. {hint}"
    )
