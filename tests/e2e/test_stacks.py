"""No stack is wrong, whatever the shape of its frames."""

import platform
import struct

import pytest

from harness import BUILD, LIBRARY, MIB, PROGRAMS

STRESS = BUILD / "tests/stress"
PLUGINS = {"FIRST": PROGRAMS / "libfirst_plugin.so", "SECOND": PROGRAMS / "libsecond_plugin.so"}
SITE, NOTE, ALLOCATED, STACK_LIMIT = 6, 10, 0, 6  # as in ledger.h, which never renumbers
# The frames for each octal digit of a block's size, innermost first.
SHAPES = {
    "1": ["plain"],
    "2": ["twin"],
    "3": ["large"],
    "4": ["varying"],
    "5": ["realigned"],
    "6": ["on_signal", "signalled"],
    "7": ["compare", "called_back"],
}


@pytest.fixture(params=["O0", "O2"])
def shapes(request):
    return STRESS / f"shapes_{request.param}"


def own_frames(profile, site):
    frames = [profile.process["frames"][index] for index in site["stack"]]
    names = [frame["function"] for frame in frames if (frame["module"] or "").startswith("shapes")]
    return [name for name in names if name not in ("allocate", "go_on", "_start")]


def check_random_shapes(profile):
    sites = profile.sites(kind="allocated")
    assert len(sites) > 400 and sum(site["calls"] for site in sites) == 4000
    for site in sites:
        assert site["total"] == site["peak"] * site["calls"] and "stack_cut" not in site
        spelled = [name for digit in f"{site['peak']:o}" for name in SHAPES[digit]]
        assert own_frames(profile, site) == ["leaf", *spelled, "at_random", "main"]
    assert len({site["peak"] for site in sites}) == len(sites)


def test_random_stacks_are_the_ones_that_the_program_made(box, shapes):
    check_random_shapes(box.run(shapes, "at_random"))


def test_a_deep_stack_keeps_its_innermost_frames_and_says_that_it_is_cut(box, shapes):
    profile = box.run(shapes, "deep")
    whole, cut = sorted(profile.sites(kind="allocated"), key=lambda site: site["total"])
    assert own_frames(profile, whole) == ["leaf", *["descend"] * 151, "deep", "main"]
    assert own_frames(profile, cut) == ["leaf", *["descend"] * 191]
    assert cut["stack_cut"] and "stack_cut" not in whole
    assert cut["total"] == 300 + 600 + 1200 + 2400 + 4800


def test_code_with_no_tables_is_passed_or_ends_the_stack_and_invents_no_frame(box, shapes):
    profile = box.run(shapes, "no_tables")
    totals = {}
    for site in profile.sites(kind="allocated"):
        key = (*own_frames(profile, site), site.get("stack_cut", False))
        totals[key] = totals.get(key, 0) + site["total"]
    beyond = ("no_tables", "main", False) if platform.machine() == "x86_64" else (True,)
    assert totals == {
        ("leaf", "without_tables", *beyond): 2 * 1,
        ("leaf", "misleading", True): 2 * sum(range(2, 8)),
        ("leaf", "descend", "descend", "descend", "no_tables", "main", False): 2 * 8,
    }


def test_a_coroutine_has_its_own_frames(box, shapes):
    profile = box.run(shapes, "coroutine")
    site = profile.site(kind="allocated")
    assert own_frames(profile, site) == ["leaf", "plain"] and site["total"] == 1 + 2 + 3


def check_plugin_names(process):
    sites = [s for s in process["sites"] if s["kind"] == "allocated" and s["total"] % 1024 == 0]
    calls = {}
    for site in sites:
        name = process["frames"][site["headline"]]["function"]
        if name in ("first", "second"):
            assert site["total"] == site["calls"] * {"first": 1024, "second": 2048}[name]
            calls[name] = calls.get(name, 0) + site["calls"]
    return calls, sites


def test_plugins_that_take_turns_at_one_address_keep_their_names_and_one_site_each(box):
    profile = box.run(STRESS / "processes", "swap_plugins", **PLUGINS)
    calls, sites = check_plugin_names(profile.process)
    assert calls == {"first": 100, "second": 100} and len(sites) <= 4


def test_past_the_limit_of_stacks_the_totals_stay_right(box):
    result = box.plain(STRESS / "shapes_O2", "countless", LD_PRELOAD=LIBRARY)
    assert (result.returncode, result.stderr) == (0, "")
    [path] = box.files()
    ledger = path.read_bytes()
    path.unlink()
    assert 64 * MIB <= len(ledger) <= 65 * MIB
    # Read here, because a report with ten million frames takes too long to make.
    at, end = struct.unpack_from("<IQ", ledger, 12)
    calls, notes = [], []
    while at < end:
        kind, size = struct.unpack_from("II", ledger, at)
        if kind == SITE and struct.unpack_from("H", ledger, at + 28) == (ALLOCATED,):
            calls.append(struct.unpack_from("QQq", ledger, at + 40))
        elif kind == NOTE:
            notes += struct.unpack_from("I", ledger, at + 8)
        at += size
    assert sum(count for count, _, _ in calls) == 80000 and calls[-1][0] > 1000
    assert sum(held for _, _, held in calls) == 80000 * 512 and STACK_LIMIT in notes
