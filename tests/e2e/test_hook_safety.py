"""Hooks that are left by an exception, run on a small stack, or meet UCX's."""

import pytest

from harness import BUILD, MIB

STRESS = BUILD / "tests/stress"


def test_a_thread_stays_tracked_after_exceptions_pass_through_hooks(box):
    profile = box.run(STRESS / "unwinds")
    blocks = [(site["total"], site["leaked"]) for site in profile.sites(kind="allocated")]
    assert blocks == [(800 * MIB, 800 * MIB), (50 * MIB, 0)]
    code = profile.site(kind="code")
    assert (code["peak"], code["estimate"]) == (8 * MIB, False)
    assert profile.device["peak"]["footprint"] == profile.book["peak"]
    assert not profile.process["failures"]
