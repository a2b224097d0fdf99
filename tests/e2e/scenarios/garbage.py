"""Blocks of a pool that Python's objects own, some of which only the garbage collector frees."""

import gc
import itertools

import vramtrack
from simulated import MIB, allocate, main, start

listed = []


class Block:
    def __init__(self, address, label, cyclic):
        self.address, self.remove = address, vramtrack.block_remove
        self.itself = self if cyclic else None
        vramtrack.block_add("arena", 0, address, MIB, label)

    def __del__(self):
        self.remove("arena", self.address)


def blocks():
    """The module keeps `listed` to the exit. `late` is garbage by then."""
    start()
    addresses = itertools.count(allocate(1000 * MIB), MIB)
    gc.set_threshold(100_000)
    for step in range(120):
        Block(next(addresses), "counted", False)
        Block(next(addresses), "cyclic", True)
        listed.append(Block(next(addresses), "listed", True))
        if step % 40 == 39:
            gc.collect()
    for _ in range(20):
        Block(next(addresses), "late", True)


main(globals())
