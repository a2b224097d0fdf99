"""The driver's less common calls, locations and formats."""

import json
import re

import pytest

from harness import MIB, scenarios_in
from hook_table import nvidia_headers

SAMPLES_A_PIXEL = {"4:2:0": 1.5, "4:2:2": 2, "4:4:4": 3}
FOUR_SAMPLES = ("AYUV", "Y416", "UINT8_PACKED_444")


@pytest.mark.parametrize("name", scenarios_in("neighbours"))
def test_each_step_agrees_with_the_books(box, name):
    profile = box.scenario(name)
    assert profile.device["peak"]["footprint"] == profile.book["peak"]


def test_an_exported_descriptor_is_no_leak(box):
    site = box.scenario("neighbours._exported").site(kind="allocated")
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
    sizes = json.loads(box.scenario("neighbours._formats", FORMATS=numbers).stdout)
    assert min(sizes.values()) == sizes["BC1_UNORM"] == 64 * 64 // 2
    yuv = {n: 64 * 64 * yuv_bytes_a_pixel(n, text) for n, _, text in formats if "YUV" in text}
    assert len(yuv) >= 30 and {name: sizes[name] for name in yuv} == yuv
