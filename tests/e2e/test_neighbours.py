"""The driver's less common calls, locations and formats, and other programs' variables."""

import json
import os
import re

import pytest

from harness import MIB, scenarios_in
from hook_table import nvidia_headers
from jobs import MODEL

SAMPLES_A_PIXEL = {"4:2:0": 1.5, "4:2:2": 2, "4:4:4": 3}
# The books count an open descriptor's memory, and know the sizes of only a few formats.
NO_BOOKS = {"SIM_BOOKS": os.devnull}
FOUR_SAMPLES = ("AYUV", "Y416", "UINT8_PACKED_444")


@pytest.mark.parametrize("name", scenarios_in("neighbours"))
def test_each_step_agrees_with_the_books(box, name):
    profile = box.scenario(name)
    assert profile.device["peak"]["footprint"] == profile.book["peak"]


def test_an_exported_descriptor_is_no_leak(box):
    site = box.scenario("neighbours._exported", **NO_BOOKS).site(kind="allocated")
    assert (site["peak"], site["leaked"]) == (8 * MIB, 0)


def yuv_bytes_a_pixel(name, description):
    if name == "Y410":  # It packs three samples of 10 bits, and 2 of alpha.
        return 4
    bits, sampling = re.search(r"(\d+)-bit.*(4:\d:\d)", description).groups()
    return (4 if name in FOUR_SAMPLES else SAMPLES_A_PIXEL[sampling]) * -(-int(bits) // 8)


def test_every_format_of_array_has_a_size_and_yuv_the_one_that_nvidia_describes(box):
    header = (nvidia_headers() / "cuda.h").read_text()
    formats = re.findall(r"CU_AD_FORMAT_(\w+) += (0x\w+), /\*\*< (.*)\*/", header)
    numbers = json.dumps({name: int(number, 16) for name, number, _ in formats})
    sizes = json.loads(box.scenario("neighbours._formats", FORMATS=numbers, **NO_BOOKS).stdout)
    assert min(sizes.values()) == sizes["BC1_UNORM"] == 64 * 64 // 2
    yuv = {n: 64 * 64 * yuv_bytes_a_pixel(n, text) for n, _, text in formats if "YUV" in text}
    assert len(yuv) >= 30 and {name: sizes[name] for name in yuv} == yuv


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({"LOCAL_RANK": 1}, 1),
        ({"LOCAL_RANK": 1, "NODE_RANK": 0}, 1),
        ({"LOCAL_RANK": 1, "NODE_RANK": 2}, None),
        ({"LOCAL_RANK": 1, "NODE_RANK": 2, "RANK": 9}, 9),
    ],
)
def test_lightnings_local_rank_is_the_rank_only_on_the_first_node(box, variables, rank):
    assert box.run(MODEL, 100, 60, **variables).process["rank"] == rank


def test_the_newer_name_of_jaxs_fraction_is_recorded(box):
    profile = box.run(MODEL, 100, 60, XLA_CLIENT_MEM_FRACTION=".5")
    assert profile.process["settings"]["XLA_CLIENT_MEM_FRACTION"] == ".5"
