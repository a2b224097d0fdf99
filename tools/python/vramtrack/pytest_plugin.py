"""``@pytest.mark.vram_limit("2GiB")``: fails a test whose GPU memory grows by more than that.

pytest loads this in every project of the environment, so it uses no hook wrappers, whose form
depends on pytest's version, and does nothing for a test without the marker.
"""

from __future__ import annotations

import gc
import sys
from typing import NoReturn

import pytest

from vramtrack._blame import judge
from vramtrack._limit import Limit, UnknownFigureError
from vramtrack._process import active

_USAGE = "vram_limit(size, kind=None, device=None)"
_running: dict[pytest.Item, list[Limit]] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("vramtrack").addoption(
        "--no-vram-limit",
        action="store_true",
        help="run tests marked vram_limit without checking their limits",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{_USAGE}: fail if the test's GPU memory grows by more than size. "
        "Needs `vramtrack run -- pytest`.",
    )
    config.pluginmanager.register(_AfterTest(), "vramtrack-after-test")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    if terminalreporter.config.getoption("no_vram_limit"):
        terminalreporter.write_line("--no-vram-limit: no vram_limit was checked", yellow=True)


def _fail(message: str) -> NoReturn:
    raise pytest.fail.Exception(message, pytrace=False) from None


def _drop_garbage() -> None:
    """Memory of earlier tests that was freed during this one would hide as much of its growth."""
    # pytest keeps the last failure, with all its frames, until just after this hook.
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)
    gc.collect()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    _running.clear()
    # The marker nearest to the test overrides a class's or a module's of the same kind and device.
    limits: dict[str, Limit] = {}
    for marker in item.iter_markers("vram_limit"):
        try:
            limit = Limit(*marker.args, **marker.kwargs)
        except (TypeError, ValueError) as error:
            _fail(f"{_USAGE}: {error}")
        limits.setdefault(repr((limit.kind, limit.device)), limit)
    if not limits or item.config.getoption("no_vram_limit"):
        return
    if not active():
        _fail(
            "vram_limit cannot be checked: vramtrack is not loaded into this process.\n"
            "Run `vramtrack run -- pytest`, or pass --no-vram-limit to run the test unchecked."
        )
    _drop_garbage()
    try:
        for limit in limits.values():
            limit.begin()
    except UnknownFigureError as error:
        _fail(str(error))
    except ValueError as error:
        _fail(f"{_USAGE}: {error}")
    _running[item] = list(limits.values())


class _AfterTest:
    """A plugin has one implementation of a hook. This one is reached if the test did not raise."""

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        try:
            excesses = {
                excess: limit.kept(excess)
                for limit in _running.pop(item, ())
                for excess in limit.excesses()
            }
        except UnknownFigureError as error:
            _fail(str(error))
        if excesses and (failure := judge(excesses, getattr(item, "function", None))):
            _fail(failure)
