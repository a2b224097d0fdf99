"""Ways to run out of memory on a GPU of 2048 MiB, whose context takes 300. With `fixed` after its
name, a scenario does what its verdict says, and fits."""

import ctypes
import os
import struct
import subprocess
import sys

import vramtrack
from simulated import MIB, allocate, attempt, do, get, launch, load_library, main, start, where

FIXED = "fixed" in sys.argv


def _take(mib):
    address = ctypes.c_int64()
    if attempt("cuMemAlloc_v2", ctypes.byref(address), mib * MIB):
        raise MemoryError
    return address.value


def _torch():
    torch = ctypes.CDLL("libtorch_cuda.so")
    torch.torch_empty.argtypes = [ctypes.c_size_t]
    torch.torch_empty.restype = ctypes.c_void_p
    torch.torch_delete.argtypes = [ctypes.c_void_p]
    return torch


def _launch(times):
    function = get("cuKernelGetFunction", get("cuLibraryGetKernel", load_library(b"code=0"), b"k"))
    for _ in range(times):
        launch(function)


def _is_refused(mib):
    try:
        _take(mib)
    except MemoryError:
        return True
    return False


def too_large():
    start()
    _take(3000)  # @too_large


def full():
    start()
    _take(900)  # @model
    _take(600)  # @cache
    _take(400)  # @batch


def neighbours():
    start()
    _take(100)
    _take(700)


def neighbour_in_the_report():
    """Each process has the simulator to itself, so this one is told of the other."""
    script = "from simulated import *; start(); allocate(900 * MIB); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other:
        other.stdout.readline()
        print(other.pid)
        start()
        attempt("sim_neighbour", 0, 1200 * MIB)
        try:
            _take(700)
        finally:
            other.communicate(b"\n")


def cached():
    start()
    torch = _torch()
    torch.torch_delete(torch.torch_empty(1200 * MIB))
    _take(700)


def limit():
    start()
    most = (900 if FIXED else 512) * MIB
    pool = get("cuMemPoolCreate", where()[:24] + struct.pack("Q", most).ljust(72, b"\0"))
    get("cuMemAllocFromPoolAsync", 400 * MIB, pool, 0)
    get("cuMemAllocFromPoolAsync", 400 * MIB, pool, 0)


def refused_with_room():
    start()
    attempt("sim_fail", b"cuMemAlloc", 2, 1)
    _take(100)


def no_room_for_a_context():
    start()


def awkward_blocks():
    start()
    if FIXED:
        allocate(800 * (MIB + 4096))
    else:
        for _ in range(800):
            allocate(MIB + 4096)
    _take(400)


class _Arena:
    """A pool of the program's own, which hands out the first free piece that fits."""

    def __init__(self):
        self.free = []

    def give(self, mib):
        if not any(size >= mib * MIB for _, size in self.free):
            self.free.append((_take(mib), mib * MIB))
        piece = next(piece for piece in self.free if piece[1] >= mib * MIB)
        self.free[self.free.index(piece)] = (piece[0] + mib * MIB, piece[1] - mib * MIB)
        vramtrack.block_add("arena", 0, piece[0], mib * MIB)
        return piece[0]

    def take_back(self, address, mib):
        vramtrack.block_remove("arena", address)
        self.free.append((address, mib * MIB))


def _riddled_arena(pieces, size):
    start()
    arena = _Arena()
    arena.take_back(arena.give(1600), 1600)
    scratch = []
    for _ in range(pieces):
        scratch.append(arena.give(size))
        arena.give(1600 // pieces - size)  # @pin
    for address in scratch:
        arena.take_back(address, size)
    return arena


def fragmented():
    _riddled_arena(8, 190).give(250)


def finely_fragmented():
    _riddled_arena(400, 3).give(250)


def scraps():
    """The pool's free bytes exceed the request, but are a fortieth of it."""
    arena = _riddled_arena(8, 5)
    _take(140)
    arena.give(20)


def _attempt(mib, kept):
    kept.append(_take(mib))  # @hidden
    kept.append(_take(mib))


def retries_in_except():
    start()
    _take(100)  # @weights
    try:
        _attempt(1000, [])
    except MemoryError:
        _attempt(500, [])


def retries_in_a_loop():
    start()
    _take(100)
    for mib in (1000, 500):
        try:
            return _attempt(mib, [])
        except MemoryError:
            continue
    sys.exit("no size fits")


def falls_back_in_except():
    start()
    try:
        _attempt(1000, [])
    except MemoryError:
        _take(800)


def _set_up():
    _take(1000)
    assert _is_refused(1000)


def retries_after_freeing_all_but_a_workspace():
    def attempt_with_workspace(mib):
        _take(8)
        do("cuMemFree_v2", _take(mib))

    start()
    _take(1000)
    try:
        attempt_with_workspace(1600)
    except MemoryError:
        attempt_with_workspace(800)


def leaks_until_it_is_full():
    start()
    _take(500)
    while True:
        batch = _take(100)
        _take(10)  # @history
        _launch(3)
        do("cuMemFree_v2", batch)


def fails_after_a_set_up_that_went_on():
    start()
    _set_up()
    _take(800)


def goes_on_and_dies_of_another_error():
    start()
    assert _is_refused(2000)
    _launch(1)
    raise KeyError


def saves_its_work_and_dies():
    start()
    try:
        _take(2000)
    finally:
        _take(200)
        _launch(500)


def _ends_after(launches, mib):
    start()
    _launch(100_000)
    assert _is_refused(2000)
    _launch(launches)
    allocate(mib * MIB + 4)
    os._exit(1)


def tidies_up_and_exits():
    _ends_after(2, 0)


def launches_on_and_exits():
    _ends_after(100, 0)


def allocates_on_and_exits():
    _ends_after(0, 50)


def catches_many():
    arena = _riddled_arena(400, 3)
    for _ in range(5000):
        allocate(512)
    for _ in range(int(sys.argv[2])):
        assert _is_refused(1000)
    print(max(path.stat().st_size for path in os.scandir(os.environ["VRAMTRACK_COLLECTOR"])))
    arena.give(250)


def fails_twice_and_waits():
    start()
    assert _is_refused(3000)
    _take(1500)
    assert _is_refused(500)
    _launch(100)
    print(flush=True)
    input()


def probes():
    start()
    attempt("sim_fail", b"cuMemCreate", 800, 1)
    assert attempt("cuMemCreate", ctypes.byref(ctypes.c_int64()), 2 * MIB, where(), 0) == 800
    do("cuMemRelease", get("cuMemCreate", 2 * MIB, where(), 0))
    attempt("sim_fail", b"cuMemCreate", 1, 1)
    assert attempt("cuMemCreate", ctypes.byref(ctypes.c_int64()), 4 * MIB, where(), 0) == 1


main(globals())
