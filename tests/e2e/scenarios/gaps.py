"""Programs for a meter that is slow, stalls or goes silent."""

import ctypes
import os
import random
import signal
import time

from simulated import MIB, allocate, attempt, do, get, main, start


def _streams(count):
    return [get("cuStreamCreate", 0) for _ in range(count)]


def _destroy(streams):
    for stream in streams:
        do("cuStreamDestroy_v2", stream)


def _graph(size):
    return get("cuGraphInstantiateWithFlags", attempt("sim_graph", size), 0)


def _spend_the_budget():
    for _ in range(60):
        block = allocate(2 * MIB)
        get("cuModuleLoadData", b"code=0")
        do("cuMemFree_v2", block)


def streams_come_and_go():
    start()
    _destroy(_streams(200))


def graphs_come_and_go():
    start()
    for number in range(1000):
        do("cuGraphExecDestroy", _graph((500 if number == 900 else 2) * MIB))


def block_is_freed_in_silence():
    start()
    _streams(6)
    do("cuMemFree_v2", allocate(100 * MIB))
    _streams(10)


def block_follows_unread_releases():
    start()
    streams = _streams(200)
    _destroy(streams)
    _spend_the_budget()
    allocate(300 * MIB)


def killed_in_a_gap():
    start()
    _streams(200)
    os.kill(os.getpid(), signal.SIGKILL)


def modules():
    start()
    for _ in range(20):
        get("cuModuleLoadData", b"code=8388608")


def nvml_is_shut_down():
    start()
    assert ctypes.CDLL("libnvidia-ml.so.1").nvmlShutdown() == 0
    _destroy(_streams(10))


def samples_go_on():
    """The third reading is the sampler's first. A sampler that slept it off would take a minute."""
    start()
    deadline = time.monotonic() + 30
    while attempt("sim_calls", b"nvmlDeviceGetCompute") < 6:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def at_random():
    chance = random.Random(int(os.environ["SEED"]))
    start()
    sorts = [
        ("cuStreamDestroy_v2", lambda size: get("cuStreamCreate", 0)),
        ("cuGraphExecDestroy", _graph),
        ("cuModuleUnload", lambda size: get("cuModuleLoadData", b"code=%d" % size)),
        ("cuMemFree_v2", allocate),
    ]
    lasting = chance.sample(["cuStreamDestroy_v2", "cuGraphExecDestroy", "cuModuleUnload"], 2)
    lasting += chance.choice([[], ["cuStreamDestroy_v2", "cuGraphExecDestroy", "cuModuleUnload"]])
    live = []
    for _ in range(150):
        if live and chance.random() < 0.4:
            do(*live.pop(chance.randrange(len(live))))
            continue
        end, make = chance.choice(sorts + sorts[-1:])
        thing = make(chance.randint(1, 100 if make is allocate else 5) * 2 * MIB)
        if end not in lasting:
            live.append((end, thing))


if __name__ == "__main__":
    main(globals())
