"""Stream-ordered pools that are asked as little as possible."""

import ctypes
import os
import random
import time

from simulated import MIB, agree, allocate, attempt, do, get, main, start, where

THRESHOLD = 4


def _pair(stream, size=MIB, pool=None):
    if pool:
        block = get("cuMemAllocFromPoolAsync", size, pool, stream)
    else:
        block = get("cuMemAllocAsync", size, stream)
    do("cuMemFreeAsync", block, stream)


def _keep(pool, size):
    do("cuMemPoolSetAttribute", pool, THRESHOLD, ctypes.byref(ctypes.c_int64(size)))


def _wait_for_samples():
    readings = attempt("sim_calls", b"nvmlDeviceGetCompute")
    while attempt("sim_calls", b"nvmlDeviceGetCompute") < readings + 3:
        time.sleep(0.002)


def steady_pairs():
    """Prints how many driver calls are added to 100 pairs, beside many pools that have a cache."""
    start()
    own = get("cuStreamCreate", 0)
    for _ in range(50):
        pool = get("cuMemPoolCreate", where())
        _keep(pool, -1)
        _pair(own, pool=pool)
    _keep(get("cuDeviceGetMemPool", 0), -1)
    for stream, source in ((own, None), (0, None), (2, None), (own, pool)):
        _pair(stream, pool=source)
        before = attempt("sim_calls", b"cu")
        for _ in range(100):
            _pair(stream, pool=source)
            do("cuCtxSynchronize")
        print(attempt("sim_calls", b"cu") - before - 300)
    agree()


def grows_with_room_in_its_cache():
    """The pool grows for the second block, which would fit. THEN is the next thing to happen."""
    start()
    plain = allocate(64 * MIB)
    pool = get("cuMemPoolCreate", where())
    _pair(0, 100 * MIB, pool)
    _pair(0, 50 * MIB, pool)
    if os.environ.get("VRAMTRACK_SAMPLE_MS") != "0":
        _wait_for_samples()
    then = {"cuCtxSynchronize": (), "cuMemFree_v2": (plain,), "cuMemPoolTrimTo": (pool, 0)}
    do(os.environ["THEN"], *then.get(os.environ["THEN"], (pool,)))
    agree()


def another_pool_becomes_current():
    start()
    _pair(0, 10 * MIB)
    first, second = (get("cuMemPoolCreate", where()) for _ in range(2))
    do("cuDeviceSetMemPool", 0, first)
    _pair(0, 10 * MIB)
    agree(pool_cache=64 * MIB)
    do("cuMemSetMemPool", where()[8:], 1, second)
    _pair(0, 10 * MIB)
    agree(pool_cache=96 * MIB)
    do("cuMemPoolDestroy", second)
    _pair(0, 40 * MIB)
    agree(pool_cache=96 * MIB)


def at_random():
    chance = random.Random(int(os.environ["SEED"]))
    start()
    pools = [get("cuMemPoolCreate", where()) for _ in range(3)]
    live = []
    for _ in range(400):
        pool, size, roll = chance.choice(pools), chance.choice([2, 20, 50]) * MIB, chance.random()
        if roll < 0.35:
            live.append(("cuMemFreeAsync", get("cuMemAllocFromPoolAsync", size, pool, 0), 0))
        elif roll < 0.42:
            live.append(("cuMemFree_v2", allocate(size)))
        elif roll < 0.88 and live:
            do(*live.pop(chance.randrange(len(live))))
        elif roll < 0.94:
            do("cuCtxSynchronize")
        elif roll < 0.97:
            do("cuMemPoolTrimTo", pool, size)
        else:
            _keep(pool, chance.choice([0, 64 * MIB, -1]))
    agree()


if __name__ == "__main__":
    main(globals())
