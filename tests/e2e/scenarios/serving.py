"""A server that keeps 2 MiB of each request, for `vramtrack serve` to watch."""

import ctypes
import os
import sys

from simulated import MIB, attempt, driver, start


def take(size):
    block = ctypes.c_int64()
    return driver.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_int64(size)) or block.value


def remember():
    block = ctypes.c_int64()
    driver.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_int64(2 * MIB))  # @leak


start()
take(100 * MIB)
print(os.getpid(), flush=True)
for line in sys.stdin:
    if line == "too much\n":
        take(1 << 40)
    else:
        for _ in range(int(line)):
            scratch = take(50 * MIB)
            remember()
            attempt("cuMemFree_v2", scratch)
    print("done", flush=True)
