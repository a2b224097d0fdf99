"""Programs that get advice. With `fixed` after its name, a scenario follows that advice."""

import ctypes
import sys

from simulated import MIB, allocate, do, get, launch, load_library, main, start

FIXED = "fixed" in sys.argv
RELEASE_THRESHOLD = 4


def _run_kernel(image):
    launch(get("cuKernelGetFunction", get("cuLibraryGetKernel", load_library(image), b"solve")))


def local_array():
    start()
    if FIXED:
        allocate(32 << 10)
    _run_kernel(b"code=1024" if FIXED else b"code=1024 local=32768")


def small_local_array():
    start()
    _run_kernel(b"code=1024 local=1100")


def _use_blocks(count, size):
    for address in [allocate(size) for _ in range(count)]:
        do("cuMemFree_v2", address)


def many_blocks():
    start()
    _use_blocks(*((1, 300 * (2 * MIB + 512)) if FIXED else (300, 2 * MIB + 512)))


def many_whole_pages():
    start()
    _use_blocks(300, 4 * MIB)


def _use_pool(scratch):
    start()
    pool = get("cuDeviceGetDefaultMemPool", 0)
    do("cuMemPoolSetAttribute", pool, RELEASE_THRESHOLD, ctypes.byref(ctypes.c_int64(-1)))
    get("cuMemAllocAsync", 256 * MIB, 0)
    do("cuMemFreeAsync", get("cuMemAllocAsync", scratch * MIB, 0), 0)
    if FIXED:
        do("cuCtxSynchronize")
        do("cuMemPoolTrimTo", pool, 0)
    allocate(1000 * MIB)


def keeps_a_pool():
    _use_pool(960)


def keeps_a_small_pool():
    _use_pool(32)


def takes_most_of_the_gpu():
    start()
    allocate(70 << 30)


def has_few_kernels():
    start()
    _run_kernel(b"code=1024 eager=4194304")


main(globals())
