"""The functions of vramtrack.h."""

from __future__ import annotations

import ctypes
import functools
import inspect
import operator
import os
import re
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

KINDS = (
    "footprint",
    "allocated",
    "rounding",
    "pool_cache",
    "context",
    "code",
    "local_memory",
    "graphs",
    "objects",
    "unexplained",
    "managed",
    "imported",
    "tensors",
)
_HOST_KINDS = ("pinned", "tensors")
_OK = 0
_INVALID = 3
_Function = TypeVar("_Function", bound=Callable[..., Any])
_warned = threading.Event()
_HOW_TO_START = (
    "vramtrack is not loaded into this process. Start the program with "
    "`vramtrack run -- python script.py`, or with LD_PRELOAD=/path/to/libvramtrack.so"
)


class NotPreloadedError(RuntimeError):
    """The program was not started with the library."""


class Usage(NamedTuple):
    """Bytes now, and at most since the start or `reset_peak`. None: cannot be measured."""

    current: int | None
    peak: int | None


class _Api(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("usage", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)),
        ("reset_peak", ctypes.CFUNCTYPE(ctypes.c_int)),
        ("phase_begin", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p)),
        ("phase_end", ctypes.CFUNCTYPE(ctypes.c_int)),
        (
            "report",
            ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t),
        ),
        ("phase_open", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)),
        ("phase_close", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64)),
        (
            "block_add",
            ctypes.CFUNCTYPE(
                ctypes.c_int,
                ctypes.c_char_p,
                ctypes.c_int,
                ctypes.c_void_p,
                ctypes.c_size_t,
                ctypes.c_char_p,
            ),
        ),
        ("block_remove", ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)),
    )


@functools.cache
def _find() -> _Api | None:
    try:
        return _Api.in_dll(ctypes.CDLL(None), "vramtrack_api_1")
    except ValueError:
        return None


def _needed() -> _Api:
    api = _find()
    if api is None:
        raise NotPreloadedError(_HOW_TO_START)
    return api


def _optional() -> _Api | None:
    if not active() and not _warned.is_set():
        _warned.set()
        warnings.warn(_HOW_TO_START, RuntimeWarning, stacklevel=3)
    return _find()


def _ordinal(device: int | str) -> int:
    # A torch.device prints as one of these names.
    named = re.fullmatch(r"(cpu)|cuda:([0-9]+)", str(device))
    ordinal = -1 if named and named[1] else int(named[2]) if named else None
    if hasattr(device, "__index__") and operator.index(device) >= 0:
        ordinal = operator.index(device)
    if ordinal is None or ordinal >= 64:
        raise ValueError(
            f'device must be a CUDA ordinal below 64, "cuda:N" or "cpu", not {device!r}'
        )
    return ordinal


def _encoded(name: str, what: str = "a phase's name") -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"{what} must be a str, not {type(name).__name__}")
    return name.replace("\0", "\\x00").encode(errors="backslashreplace")


def active() -> bool:
    """Whether the library is loaded into this process."""
    return _find() is not None


def usage(kind: str = "footprint", device: int | str = 0) -> Usage:
    """One of `KINDS`, or what pools have "reserved", on a GPU such as 0 or "cuda:0".

    "unpooled" is "allocated" without the segments of frameworks' pools.
    The device "cpu" has the kinds "pinned" and "tensors".
    """
    api = _needed()
    ordinal = _ordinal(device)
    kinds = _HOST_KINDS if ordinal < 0 else (*KINDS, "reserved", "unpooled")
    if kind not in kinds:
        raise ValueError(f"device {device!r} has no kind {kind!r}; it has {', '.join(kinds)}")
    figures = (ctypes.c_int64 * 2)()
    known = api.usage(ordinal, kind.encode(), figures) == _OK
    return Usage(figures[0], figures[1]) if known else Usage(None, None)


def usage_by_kind(device: int | str = 0) -> dict[str, Usage]:
    """`usage` for each kind that the device has."""
    return {kind: usage(kind, device) for kind in (_HOST_KINDS if _ordinal(device) < 0 else KINDS)}


def _with_blocks() -> _Api | None:
    """The library, unless it is absent or from a release that knew no blocks."""
    api = _find()
    return api if api and api.size > _Api.block_remove.offset else None


def block_add(
    allocator: str, device: int | str, address: int, size: int, label: str | None = None
) -> None:
    """Tell of a block that a pool of the program's own has handed out.

    It counts as "tensors" on the caller's line. Without the library this does nothing.
    """
    name = _encoded(allocator, "an allocator's name")
    text = None if label is None else _encoded(label, "a label")
    ordinal, start = _ordinal(device), operator.index(address)
    if not 0 < start < 1 << 64 or not 0 <= operator.index(size) <= 1 << 56:
        raise ValueError(f"no block has the address {address!r} and the size {size!r}")
    api = _with_blocks()
    if api and api.block_add(name, ordinal, start, operator.index(size), text) == _INVALID:
        # A name that only the library refuses must not stop a program that runs without it.
        warnings.warn(
            f"vramtrack cannot follow the pool {allocator!r}: a process may have 16 pools, "
            "each with a name of 1 to 63 bytes that is not a framework's",
            RuntimeWarning,
            stacklevel=2,
        )


def block_remove(allocator: str, address: int) -> None:
    """Tell that the pool has the block back, before its address can be handed out again."""
    name, start = _encoded(allocator, "an allocator's name"), operator.index(address)
    if api := _with_blocks():
        api.block_remove(name, start)


def reset_peak() -> None:
    """Start the peaks that `usage` gives anew. The report keeps the whole run's."""
    if api := _optional():
        api.reset_peak()


def begin_phase(name: str) -> None:
    """Begin a named range. Phases nest on each thread."""
    encoded = _encoded(name)
    if api := _optional():
        api.phase_begin(encoded)


def end_phase() -> None:
    """End the innermost phase that this thread began with `begin_phase`, if there is one."""
    if api := _optional():
        api.phase_end()


class phase:
    """A phase for a ``with`` block or, as a decorator, for each call of a function.

    It ends its own phase, so coroutines and generators may interleave theirs.
    """

    def __init__(self, name: str) -> None:
        self._name = _encoded(name)
        self._api = _optional()
        self._handles: list[int] = []

    def __enter__(self) -> None:
        if self._api:
            handle = ctypes.c_uint64()
            self._api.phase_open(self._name, ctypes.byref(handle))
            self._handles.append(handle.value)

    def __exit__(self, *exception: object) -> None:
        if self._api:
            self._api.phase_close(self._handles.pop())

    def __call__(self, function: _Function) -> _Function:
        def wrap_function(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def wrap_generator(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return (yield from function(*arguments, **keywords))

        async def wrap_coroutine(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        if inspect.isasyncgenfunction(function):
            raise TypeError("use `with vramtrack.phase(...)` inside an asynchronous generator")
        if not self._api:
            return function
        wrapper = wrap_generator if inspect.isgeneratorfunction(function) else wrap_function
        if inspect.iscoroutinefunction(function):
            wrapper = wrap_coroutine
        return cast(_Function, functools.wraps(function)(wrapper))


def report(path: str | os.PathLike[str] | None = None) -> Path:
    """Write a report of the run so far, by default to a new file in VRAMTRACK_DIR."""
    written = ctypes.create_string_buffer(4096)
    target = None if path is None else os.fsencode(path)
    if target is not None and (not target or b"\0" in target):
        raise ValueError(f"{path!r} is not a file's name")
    if _needed().report(target, written, len(written)) != _OK:
        raise OSError("vramtrack could not write the report; stderr has the cause")
    return Path(os.fsdecode(written.value))
