"""The less common calls that move memory, checked against the simulator's books at every step."""

import ctypes
import json
import os
import struct

import vramtrack
from simulated import (
    MIB,
    agree,
    allocate,
    attempt,
    book,
    do,
    driver,
    get,
    load_library,
    main,
    shape,
    start,
    where,
)

IMAGE = b"code=4194304"
LOCALITY_DOMAIN = 6


def _unloaded_kernel():
    return get("cuLibraryGetKernel", load_library(IMAGE), b"a")


def graph_nodes_load_their_kernels():
    start()
    graph = get("cuGraphCreate", 0)

    def by_function():
        return struct.pack("Q64x", _unloaded_kernel())

    def by_kernel():
        return struct.pack("56xQ8x", _unloaded_kernel())

    def any_node(parameters):
        return (bytes(16) + parameters).ljust(256, b"\0")

    calls = (
        ("cuGraphAddKernelNode", 0, by_function()),
        ("cuGraphAddKernelNode_v2", 0, by_kernel()),
        ("cuGraphAddNode", 0, any_node(by_function())),
        ("cuGraphAddNode_v2", 0, 0, any_node(by_kernel())),
        ("cuGraphAddNode_v3", 0, 0, any_node(by_function())),
    )
    for count, (entry, *arguments) in enumerate(calls, 1):
        get(entry, graph, 0, *arguments)
        agree(code=count * 4 * MIB)
    get("cuGraphAddNode_v2", graph, 0, 0, 0, struct.pack("I", 5).ljust(256, b"\xff"))  # empty
    agree(code=len(calls) * 4 * MIB)


def questions_load_code():
    start()
    get("cuLibraryGetManaged", 0, load_library(IMAGE), b"table")
    agree(code=4 * MIB)
    get("cuLibraryGetUnifiedFunction", load_library(IMAGE), b"f")
    agree(code=8 * MIB)
    do("cuKernelSetCacheConfig", _unloaded_kernel(), 0, 0)
    agree(code=12 * MIB)
    get("cuOccupancyAvailableDynamicSMemPerBlock", _unloaded_kernel(), 1, 32)
    agree(code=16 * MIB)


def an_update_resizes_a_graph():
    start()
    small, large = (driver.sim_graph(ctypes.c_size_t(size * MIB)) for size in (4, 10))
    executable, outcome = get("cuGraphInstantiateWithFlags", small, 0), ctypes.c_buffer(24)
    do("cuGraphExecUpdate_v2", executable, large, outcome)
    agree(graphs=10 * MIB)
    do("cuGraphExecUpdate", executable, small, 0, outcome)
    agree(graphs=4 * MIB)
    do("cuGraphExecDestroy", executable)
    agree(graphs=0)


def events_take_memory():
    os.environ["SIM_EVENT"] = str(2 * MIB)
    start()
    for count in (1, 2, 3):
        get("cuEventCreate", 0)
        agree(objects=count * 2 * MIB)


def access_takes_page_tables():
    os.environ["SIM_ACCESS"] = str(2 * MIB)
    start(1)
    start(0)
    address = get("cuMemAddressReserve", 4 * MIB, 0, 0, 0)
    do("cuMemMap", address, 4 * MIB, 0, get("cuMemCreate", 4 * MIB, where(), 0), 0)
    do("cuMemSetAccess", address, 4 * MIB, struct.pack("6I", 1, 0, 3, 1, 1, 3), 2)
    agree(allocated=4 * MIB, objects=2 * MIB)
    assert book("objects", 1) == 2 * MIB


def graphics_resources():
    start()
    for register, arguments, suffix in (
        ("cuGraphicsGLRegisterBuffer", (1, 0), ""),
        ("cuGraphicsGLRegisterImage", (1, 0, 0), "_ptsz"),
        ("cuGraphicsEGLRegisterImage", (1, 0), ""),
    ):
        resource = get(register, *arguments)
        agree(objects=2 * MIB)
        for _ in range(2):
            do("cuGraphicsMapResources" + suffix, 1, struct.pack("Q", resource), 0)
            agree(objects=4 * MIB)
        do("cuGraphicsUnregisterResource", resource)
        agree(objects=0)


def a_checkpoint_gives_everything_back_for_a_while():
    start()
    block = allocate(10 * MIB)
    do("cuCheckpointProcessCheckpoint", os.getppid(), 0)
    agree(footprint=310 * MIB)
    do("cuCheckpointProcessCheckpoint", os.getpid(), 0)
    assert vramtrack.usage("footprint", 0).current == book("footprint") == 0
    do("cuCheckpointProcessRestore", os.getpid(), 0)
    agree(footprint=310 * MIB)
    do("cuMemFree_v2", block)
    agree(allocated=0)


def a_locality_domain_is_its_gpus_memory():
    start(1)
    start(0)
    third_domain_of_gpu_1 = where(LOCALITY_DOMAIN, 2 << 8 | 1)
    get("cuMemCreate", 4 * MIB, third_domain_of_gpu_1, 0)
    get("cuMemAllocFromPoolAsync", 3 * MIB, get("cuMemPoolCreate", third_domain_of_gpu_1), 0)
    agree(allocated=0, pinned=0)
    assert book("allocated", 1) == 7 * MIB


def _exported():
    """The driver keeps the memory for a descriptor, but whoever has the descriptor holds it."""
    start()
    handles = [get("cuMemCreate", 4 * MIB, where(), 0) for _ in range(2)]
    descriptors = [get("cuMemExportToShareableHandle", handle, 1, 0) for handle in handles]
    agree(allocated=8 * MIB)
    for handle in handles:
        do("cuMemRelease", handle)
    assert (vramtrack.usage("allocated", 0).current, book("allocated")) == (0, 8 * MIB)
    os.close(descriptors[0])


def _formats():
    """Prints the bytes that are counted for an array of 64 x 64 in each format."""
    start()
    sizes = {}
    for name, number in json.loads(os.environ["FORMATS"]).items():
        array = get("cuArray3DCreate_v2", shape(64, 64, form=number))
        sizes[name] = vramtrack.usage("allocated", 0).current
        assert not attempt("cuArrayDestroy", array)
    print(json.dumps(sizes))


if __name__ == "__main__":
    main(globals())
