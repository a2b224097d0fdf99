"""Things that the real driver does on the side, according to NVIDIA's documentation."""

import ctypes
import os
import struct

from simulated import (
    MIB,
    allocate,
    attempt,
    book,
    do,
    get,
    launch,
    load_library,
    main,
    start,
    where,
)

STACK_LIMIT = 0
RELEASE_THRESHOLD = 4


def kernel_asked_about():
    """The runtime passes a library's kernel where a function is expected."""
    start()
    kernel = get("cuLibraryGetKernel", load_library(b"code=16777216 kernel=2097152"), b"k")
    out = ctypes.byref(ctypes.c_int64())
    name = os.environ["CALL"]
    arguments = {
        "cuFuncGetAttribute": (out, 0, kernel),
        "cuFuncSetAttribute": (kernel, 8, 0),
        "cuFuncSetCacheConfig": (kernel, 0),
        "cuKernelGetAttribute": (out, 0, kernel, 0),
        "cuKernelSetAttribute": (8, 0, kernel, 0),
        "cuKernelSetCacheConfig": (kernel, 0, 0),
        "cuOccupancyAvailableDynamicSMemPerBlock": (out, kernel, 1, 32),
        "cuOccupancyMaxActiveBlocksPerMultiprocessor": (out, kernel, 32, 0),
        "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": (out, kernel, 32, 0, 0),
        "cuOccupancyMaxPotentialBlockSize": (out, out, kernel, 0, 0, 0),
        "cuOccupancyMaxPotentialBlockSizeWithFlags": (out, out, kernel, 0, 0, 0, 0),
        "cuOccupancyMaxActiveClusters": (out, kernel, 0),
        "cuOccupancyMaxPotentialClusterSize": (out, kernel, 0),
    }[name]
    do(name, *arguments)
    readings = attempt("sim_calls", b"nvmlDevice")
    do(name, *arguments)
    assert attempt("sim_calls", b"nvmlDevice") == readings
    launch(kernel)


def questions_that_fail():
    """NCCL asks about every kernel that it has, and ignores the errors."""
    start()
    kernel = get("cuLibraryGetKernel", load_library(b"code=0"), b"k")
    for error in (209, 2):
        attempt("sim_fail", b"cuFuncSetAttribute", error, 1)
        assert attempt("cuFuncSetAttribute", kernel, 8, 0) == error


def first_launch_is_captured():
    start()
    stream = get("cuStreamCreate", 0)
    kernel = get("cuLibraryGetKernel", load_library(b"code=16777216 local=65536"), b"k")
    do("cuStreamBeginCapture_v2", stream, 0)
    launch(kernel, stream)
    readings = attempt("sim_calls", b"nvmlDevice")
    launch(kernel, stream)
    assert attempt("sim_calls", b"nvmlDevice") == readings
    do("cuStreamEndCapture", stream, ctypes.byref(ctypes.c_int64()))
    launch(kernel, stream)


def pool_released_at_a_wait():
    context = start()
    allocate(2 * MIB)
    do("cuMemFreeAsync", get("cuMemAllocAsync", 512 * MIB, 0), 0)
    name = os.environ["CALL"]
    do(name, context if name == "cuCtxSynchronize_v2" else 0)
    assert book("pool_cache") == 0


def pool_released_to_make_room():
    start()
    pool = get("cuDeviceGetDefaultMemPool", 0)
    do("cuMemPoolSetAttribute", pool, RELEASE_THRESHOLD, struct.pack("q", -1))
    do("cuMemFreeAsync", get("cuMemAllocAsync", 512 * MIB, 0), 0)
    do("cuCtxSynchronize")
    assert book("pool_cache") == 512 * MIB
    if os.environ["CALL"] == "cuMemCreate":
        get("cuMemCreate", 600 * MIB, where(), 0)
    else:
        allocate(600 * MIB)


def stack_given_back():
    """A context comes with a stack for every thread, and a limit of 0 frees that too."""
    start()
    kernel = get("cuModuleGetFunction", get("cuModuleLoadData", b"code=0 local=65536"), b"k")
    for _ in range(2):
        launch(kernel)
        do("cuCtxSetLimit", STACK_LIMIT, 0)
    launch(kernel)


if __name__ == "__main__":
    main(globals())
