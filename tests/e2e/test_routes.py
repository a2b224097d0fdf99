"""Link, dlsym and cuGetProcAddress all lead to one hook."""

import pytest

from harness import LIBRARY, MIB, PROGRAMS


def test_look_ups_are_hooked_even_when_they_look_themselves_up(box):
    profile = box.scenario("routes.each_route")
    assert [site["total"] for site in profile.sites(api="cuMemAlloc")] == [
        2 * MIB,
        4 * MIB,
        8 * MIB,
    ]


def test_a_driver_that_forwards_to_a_second_library_as_on_wsl(box):
    profile = box.scenario(
        "routes.each_route",
        LD_LIBRARY_PATH=PROGRAMS / "wsl",
        SECOND_DRIVER=PROGRAMS / "wsl/drivers/libcuda.so.1.1",
    )
    assert [site["total"] for site in profile.sites(api="cuMemAlloc")] == [
        2 * MIB,
        4 * MIB,
        8 * MIB,
    ]
    assert "blind_spot" not in profile.notes


def test_an_address_that_is_no_export_is_matched_by_name_and_version(box):
    profile = box.scenario("routes.every_version", SIM_LOOKUP="thunks")
    [device] = profile.process["devices"]
    book = profile.books["devices"][1]
    assert device["ordinal"] == 1 and "blind_spot" not in profile.notes
    assert device["max"]["context"] == book["max"]["context"] == 3 * 300 * MIB
    assert device["max"]["allocated"] == book["max"]["allocated"] == (2 + 4096 + 16) * MIB


def test_our_exports_invent_nothing(box):
    symbols = [
        line.split()
        for line in box.plain("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()
    ]
    offsets = {
        name: int(offset, 16)
        for offset, _, name in symbols
        if name in ("cuMemAlloc_v2", "cudaMalloc")
    }
    assert box.scenario("routes.nothing_is_invented", **offsets).report["processes"] == []


def test_an_entry_with_no_hook_is_passed_on_and_named_as_a_blind_spot(box):
    profile = box.scenario("routes.unknown_variant")
    assert profile.device["peak"]["unexplained"] == 64 * MIB
    assert "their calls were not seen: cuMemAlloc." in profile.text


@pytest.mark.parametrize("scope", ["local", "global"])
def test_each_caller_reaches_its_own_runtime(box, scope):
    profile = box.scenario(
        "routes.two_local_runtimes",
        SCOPE=scope,
        SIM_RUNTIME="own_device",
        NEW=PROGRAMS / "libfirst_plugin.so",
        OLD=PROGRAMS / "libold_plugin.so",
    )
    assert [book["max"]["allocated"] for book in profile.books["devices"]] == [4 * MIB, 8 * MIB]
    assert [device["max"]["allocated"] for device in profile.process["devices"]] == [
        4 * MIB,
        8 * MIB,
    ]
