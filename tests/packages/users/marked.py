"""A user's tests, for test_pytest_marker.py. Some are meant to fail."""

import gc
import threading
import unittest

import pytest

from simulated import MIB, allocate, do, get, start

pytestmark = pytest.mark.vram_limit("1MiB")


@pytest.fixture(autouse=True)
def model():
    start()
    weights = allocate(500 * MIB)
    yield
    do("cuMemFree_v2", weights)


def scratch(size):
    do("cuMemFree_v2", allocate(size))


@pytest.mark.vram_limit("64MiB")
def test_over_for_a_moment():
    scratch(2 * MIB)  # @small
    scratch(100 * MIB)  # @large


@pytest.mark.vram_limit("64MiB")
def test_at_the_limit():
    for _ in range(3):
        scratch(64 * MIB)


@pytest.mark.vram_limit("2MB")
def test_one_byte_over():
    scratch(2_000_001)


def test_the_modules_limit():
    scratch(2 * MIB)


def test_managed():
    get("cuMemAllocManaged", 8 * MIB, 1)


def test_on_a_thread():
    thread = threading.Thread(target=lambda: start() and scratch(700 * MIB))
    thread.start()
    thread.join()


def test_a_new_context_is_free():
    start(1)


@pytest.mark.vram_limit("100MiB", kind="footprint")
def test_unless_the_limit_is_on_the_footprint():
    get("cuCtxCreate_v2", 0, 1)


@pytest.mark.vram_limit("1GiB")
@pytest.mark.vram_limit(0, device=1)
def test_each_device():
    scratch(4 * MIB)
    start(1)
    scratch(2 * MIB)


@pytest.mark.vram_limit("1MiB", kind="pinned")
def test_pinned():
    get("cuMemAllocHost_v2", 4 * MIB)


@pytest.mark.vram_limit("1GiB", kind="tensors", device="cpu")
def test_not_measured():
    pass


@pytest.mark.vram_limit("2 gigs")
def test_bad_size():
    pass


@pytest.mark.vram_limit("2GiB", kind="alloc")
def test_bad_kind():
    pass


@pytest.mark.vram_limit
def test_no_size():
    pass


def test_its_own_failure_comes_first():
    scratch(2 * MIB)
    raise KeyError("its own")


class TestOldStyle(unittest.TestCase):
    def test_unittest(self):
        scratch(2 * MIB)  # @method


class Block:
    """Like a tensor, it frees its memory when it is collected."""

    def __init__(self, size):
        self.address = allocate(size)

    def __del__(self):
        do("cuMemFree_v2", self.address)


@pytest.mark.vram_limit("1GiB")
def test_leaves_a_cycle():
    gc.disable()
    cycle = [Block(100 * MIB)]
    cycle.append(cycle)


def test_after_garbage():
    gc.enable()
    gc.collect()
    scratch(50 * MIB)


def test_fails_holding_a_block():
    raise KeyError(Block(100 * MIB))


def test_after_a_failure():
    gc.collect()
    scratch(50 * MIB)
