"""The checks that every profile goes through can fail."""

import pytest

from harness import MIB, check_against_books, check_invariant
from jobs import STEPS


@pytest.fixture
def profile(box):
    return box.run(STEPS, "take=100", "managed=30", "pinned=20", "streams=2", "release")


@pytest.mark.parametrize("kind", ["allocated", "managed", "pinned", "context", "objects"])
def test_a_lost_site_is_noticed_though_the_sums_were_made_without_it(profile, kind):
    lost = profile.site(kind=kind)
    profile.process["sites"].remove(lost)
    profile.device["peak"]["footprint"] -= lost["at_peak"] or 0
    with pytest.raises(AssertionError):
        check_invariant(profile.process)


def test_a_block_that_the_library_missed_everywhere_is_noticed(profile):
    site = profile.site(kind="managed")
    site["at_max"] = profile.device["max"]["managed"] = 28 * MIB
    check_invariant(profile.process)
    with pytest.raises(AssertionError):
        check_against_books(profile.process, profile.books)
