"""Each way to take memory, checked against the simulator's books after every step."""

import ctypes
import struct

from simulated import (
    DEVICE,
    FLOAT,
    HOST,
    MIB,
    agree,
    allocate,
    attempt,
    book,
    do,
    driver,
    get,
    launch,
    load_library,
    main,
    shape,
    start,
    where,
)


def plain_blocks_share_pages():
    start()
    first, second = allocate(12), allocate(1000)
    agree(allocated=1012, rounding=2 * MIB - 1012)
    large = allocate(5 * MIB)
    do("cuMemFree_v2", first)
    agree(rounding=3 * MIB - 1000)
    do("cuMemFree_v2", second)
    do("cuMemFree_v2", large)
    agree(allocated=0, rounding=0)


def unknown_and_failed_frees():
    start()
    block = allocate(4 * MIB)
    assert attempt("cuMemFree_v2", block + 512) == 1
    do("cuMemFree_v2", 0)
    attempt("sim_fail", b"cuMemFree", 700, 1)
    assert attempt("cuMemFree_v2", block) == 700
    agree(allocated=4 * MIB)
    do("cuMemFree_v2", block)
    assert attempt("cuMemFree_v2", block) == 1
    agree(allocated=0)


def first_versions():
    start()
    pitch = ctypes.c_uint()
    blocks = [get("cuMemAlloc", 1000), get("cuMemAllocPitch", ctypes.byref(pitch), 100, 10, 4)]
    get("cuMemAllocHost", 300)
    get("cuArrayCreate", struct.pack("4I", 10, 10, FLOAT, 1))
    get("cuArray3DCreate", struct.pack("6I", 10, 10, 2, FLOAT, 1, 0))
    agree(allocated=1000 + 5120 + 400 + 800, pinned=300)
    for block in blocks:
        do("cuMemFree", block)
    agree(allocated=1200)


def pitched_blocks_and_arrays():
    start()
    get("cuMemAllocPitch_v2", ctypes.byref(ctypes.c_size_t()), 1000, 100, 4)
    agree(allocated=1024 * 100)
    sizes = {
        get("cuArrayCreate_v2", struct.pack("QQII", 100, 0, 0x10, 2)): 100 * 2 * 2,
        get("cuArray3DCreate_v2", shape(10, 20, 30, channels=4)): 10 * 20 * 30 * 16,
        get("cuArray3DCreate_v2", shape(10, 10, form=0x91, channels=4)): 3 * 3 * 8,
        get("cuMipmappedArrayCreate", shape(16, 4, 8), 5): (512 + 64 + 8 + 2 + 1) * 4,
        get("cuMipmappedArrayCreate", shape(4, 4, 6, flags=1), 3): (16 + 4 + 1) * 6 * 4,
        get("cuArray3DCreate_v2", shape(999, 999, flags=0x40)): 0,
    }
    while sizes:
        agree(allocated=1024 * 100 + sum(sizes.values()))
        do("cuArrayDestroy", sizes.popitem()[0])


def managed_and_host_memory():
    start()
    managed, pinned = get("cuMemAllocManaged", 9 * MIB, 1), get("cuMemHostAlloc", 3 * MIB, 0)
    do("cuMemHostRegister_v2", 0x10000, 4096, 0)
    agree(managed=9 * MIB, pinned=3 * MIB + 4096, allocated=0)
    do("cuMemFree_v2", managed)
    do("cuMemFreeHost", pinned)
    do("cuMemHostUnregister", 0x10000)
    agree(managed=0, pinned=0)


def every_version_of_a_context():
    do("cuInit", 0)
    for create, arguments, destroy in (
        ("cuCtxCreate", (0, 1), "cuCtxDestroy"),
        ("cuCtxCreate_v2", (0, 0), "cuCtxDestroy_v2"),
        ("cuCtxCreate_v3", (0, 0, 0, 1), "cuCtxDetach"),
        ("cuCtxCreate_v4", (0, 0, 0), "cuCtxDestroy_v2"),
    ):
        context = get(create, *arguments)
        allocate(MIB)
        agree()
        assert book("context", arguments[-1]) == 300 * MIB
        do(destroy, context)
        agree(footprint=0)


def attached_context():
    do("cuInit", 0)
    context = get("cuCtxCreate_v2", 0, 0)
    get("cuCtxAttach", 0)
    allocate(MIB)
    do("cuCtxDetach", context)
    agree(allocated=MIB)
    do("cuCtxDetach", context)
    agree(footprint=0)


def primary_context_counts_references():
    start()
    start()
    allocate(MIB)
    agree(context=300 * MIB)
    do("cuDevicePrimaryCtxRelease", 0)
    agree(allocated=MIB)
    do("cuDevicePrimaryCtxReset_v2", 0)
    agree(footprint=0)
    start()
    do("cuDevicePrimaryCtxRelease_v2", 0)
    agree(context=300 * MIB)  # a reset drops no reference
    do("cuDevicePrimaryCtxRelease_v2", 0)
    agree(footprint=0)


def what_outlives_a_context():
    start()
    context = get("cuCtxCreate_v2", 0, 0)
    allocate(MIB)
    get("cuMemAllocManaged", MIB, 1)
    get("cuMemAllocHost_v2", MIB)
    get("cuArray3DCreate_v2", shape(8, 8))
    get("cuModuleLoadData", b"code=4194304")
    get("cuStreamCreate", 0)
    get("cuMemCreate", 2 * MIB, where(), 0)
    get("cuMemAllocAsync", 3 * MIB, 0)
    do("cuCtxDestroy_v2", context)
    agree(allocated=5 * MIB, managed=0, pinned=0, code=0, objects=0)


def green_contexts():
    start()
    green = get("cuGreenCtxCreate", 0, 0, 0)
    do("cuCtxSetCurrent", get("cuCtxFromGreenCtx", green))
    allocate(MIB)
    get("cuGreenCtxStreamCreate", green, 1, 0)
    agree(context=300 * MIB, objects=6 * MIB)
    do("cuDevicePrimaryCtxRelease_v2", 0)
    agree(allocated=MIB)
    do("cuGreenCtxDestroy", green)
    agree(footprint=0)


def pools():
    start()
    block = get("cuMemAllocAsync", 40 * MIB, 0)
    agree(allocated=40 * MIB, pool_cache=24 * MIB)
    do("cuMemFreeAsync_ptsz", block, 0)
    agree(pool_cache=64 * MIB)
    do("cuCtxSynchronize")
    agree(pool_cache=0)
    pool = get("cuMemPoolCreate", where())
    do("cuMemPoolSetAttribute", pool, 4, struct.pack("q", -1))
    do("cuDeviceSetMemPool", 0, pool)
    do("cuMemFree_v2", get("cuMemAllocAsync_ptsz", 100 * MIB, 0))
    do("cuCtxSynchronize")
    agree(pool_cache=128 * MIB)
    do("cuMemPoolTrimTo", pool, 32 * MIB)
    block = get("cuMemAllocFromPoolAsync", MIB, pool, 0)
    do("cuMemPoolDestroy", pool)
    agree(allocated=MIB, pool_cache=31 * MIB)
    do("cuMemFreeAsync", block, 0)
    agree(allocated=0, pool_cache=0)


def pools_elsewhere():
    start(1)
    stream = get("cuStreamCreate", 0)
    start(0)
    get("cuMemAllocAsync", MIB, stream)
    get("cuMemAllocFromPoolAsync_ptsz", 2 * MIB, get("cuDeviceGetDefaultMemPool", 1), 0)
    get("cuMemAllocFromPoolAsync", 3 * MIB, get("cuMemPoolCreate", where(HOST)), 0)
    get(
        "cuMemAllocFromPoolAsync",
        4 * MIB,
        get("cuMemGetDefaultMemPool", struct.pack("II", HOST, 0), 1),
        0,
    )
    get("cuMemAllocFromPoolAsync", 5 * MIB, get("cuMemPoolCreate", where(sort=2)), 0)
    agree(allocated=0, pinned=7 * MIB, managed=5 * MIB)
    assert book("allocated", 1) == 3 * MIB


def _mapped(size, location=DEVICE, at=None):
    handle = get("cuMemCreate", size, where(location), 0)
    address = at or get("cuMemAddressReserve", 4 * size, 0, 0, 0)
    do("cuMemMap", address, size, 0, handle, 0)
    return handle, address


def physical_memory_counts_references():
    do("cuInit", 0)
    handle, address = _mapped(4 * MIB)  # with no context
    do("cuMemRelease", handle)
    again = get("cuMemRetainAllocationHandle", address + 100)
    do("cuMemUnmap", address, 4 * MIB)
    agree(allocated=4 * MIB)
    do("cuMemRelease", again)
    agree(allocated=0)
    start()
    first, address = _mapped(2 * MIB)
    for handle in (
        first,
        _mapped(2 * MIB, HOST, address + 2 * MIB)[0],
        _mapped(2 * MIB, at=address + 6 * MIB)[0],
    ):
        do("cuMemRelease", handle)
    agree(allocated=4 * MIB, pinned=2 * MIB)
    do("cuMemUnmap", address, 8 * MIB)
    agree(allocated=0, pinned=0)


def arrays_hold_physical_memory():
    start()
    for unmap in (True, False):
        array = get("cuArray3DCreate_v2", shape(512, 512, flags=0x80))
        handle = get("cuMemCreate", 2 * MIB, where(), 0)
        do("cuMemMapArrayAsync", struct.pack("QQ40xIIQ24x", 0, array, 1, 0, handle), 1, 0)
        do("cuMemRelease", handle)
        agree(allocated=2 * MIB)
        if unmap:
            do("cuMemMapArrayAsync_ptsz", struct.pack("QQ40xIIQ24x", 0, array, 2, 0, 0), 1, 0)
        else:
            do("cuArrayDestroy", array)
        agree(allocated=0)


def multicast_is_not_counted_twice():
    start()
    for multicast in (get("cuMulticastCreate", 0), get("cuMemImportFromShareableHandle", 0, 1)):
        memory = get("cuMemCreate", 4 * MIB, where(), 0)
        address = get("cuMemAddressReserve", 4 * MIB, 0, 0, 0)
        do("cuMulticastAddDevice", multicast, 0)
        do("cuMulticastBindMem", multicast, 0, memory, 0, 4 * MIB, 0)
        do("cuMemMap", address, 4 * MIB, 0, multicast, 0)
        agree(allocated=4 * MIB, imported=0)
        do("cuMemUnmap", address, 4 * MIB)
        do("cuMemRelease", multicast)
        do("cuMemRelease", memory)
        agree(allocated=0)


def imported_memory():
    class Handle(ctypes.Structure):
        _fields_ = (("words", ctypes.c_int64 * 8),)

    start()
    opened = [
        get(entry, Handle((6 * MIB, 1)), 1)
        for entry in ("cuIpcOpenMemHandle", "cuIpcOpenMemHandle_v2")
    ]
    do("cuIpcCloseMemHandle", opened[0])
    agree(imported=6 * MIB, allocated=0)
    do("cuIpcCloseMemHandle", opened[1])
    blocks = [
        get("cuMemPoolImportPointer", 0, struct.pack("qq48x", MIB, 2)),
        get("cuExternalMemoryGetMappedBuffer", 1, struct.pack("QQ72x", 0, 2 * MIB)),
    ]
    array = get(
        "cuExternalMemoryGetMappedMipmappedArray",
        1,
        bytes(8) + shape(8, 8) + struct.pack("I68x", 2),
    )
    handle, address = (
        get("cuMemImportFromShareableHandle", 0, 1),
        get("cuMemAddressReserve", 4 * MIB, 0, 0, 0),
    )
    do("cuMemMap", address, 4 * MIB, 0, handle, 0)
    do("cuMemRelease", handle)
    agree(imported=7 * MIB + 320)
    for block in blocks:
        do("cuMemFree_v2", block)
    do("cuMipmappedArrayDestroy", array)
    do("cuMemUnmap", address, 4 * MIB)
    agree(imported=0)


def modules_and_libraries():
    start(1)
    start(0)
    image = b"code=4194304 kernel=2097152 eager=33554432"
    modules = [
        get(entry, image) for entry in ("cuModuleLoad", "cuModuleLoadData", "cuModuleLoadFatBinary")
    ]
    modules.append(get("cuModuleLoadDataEx", image, 0, 0, 0))
    launch(get("cuModuleGetFunction", modules[0], b"a"))
    agree()
    libraries = [load_library(image) for _ in range(3)] + [
        get("cuLibraryLoadFromFile", image, 0, 0, 0, 0, 0, 0)
    ]
    launch(get("cuLibraryGetKernel", libraries[0], b"a"), entry="cuLaunchCooperativeKernel_ptsz")
    do("cuFuncLoad", get("cuKernelGetFunction", get("cuLibraryGetKernel", libraries[1], b"b")))
    get("cuLibraryGetModule", libraries[2])
    get("cuLibraryGetGlobal", ctypes.byref(ctypes.c_size_t()), libraries[3], b"table")
    agree()
    assert book("code") > 0
    for module in modules:
        do("cuModuleUnload", module)
    for library in libraries:
        do("cuLibraryUnload", library)
        agree()
    agree(code=0)


def limits_and_local_memory():
    start()
    do("cuCtxSetLimit", 2, 72 * MIB)
    agree(local_memory=64 * MIB)
    kernel = get("cuModuleGetFunction", get("cuModuleLoadData", b"code=0 local=9216"), b"deep")
    do("cuLaunchKernelEx", struct.pack("7I4x3Q", 1, 1, 1, 1, 1, 1, 0, 0, 0, 0), kernel, 0, 0)
    agree(local_memory=64 * MIB + 8192 * 20480)
    do("cuCtxSetLimit", 0, 1024)
    agree(local_memory=64 * MIB)


def captured_memory_belongs_to_the_graph():
    start()
    stream = get("cuStreamCreateWithPriority", 0, 0)
    kernel = get("cuModuleGetFunction", get("cuModuleLoadData", b"code=0"), b"a")
    for handle, suffix, captured in ((stream, "", stream), (0, "_ptsz", 2)):
        graph = ctypes.c_int64()
        do("cuStreamBeginCapture_v2", captured, 0)
        block = get("cuMemAllocAsync" + suffix, 50 * MIB, handle)
        launch(kernel, handle, "cuLaunchKernel" + suffix)
        do("cuMemFreeAsync" + suffix, block, handle)
        do("cuStreamEndCapture", captured, ctypes.byref(graph))
        executable = get("cuGraphInstantiateWithFlags", graph.value, 0)
        agree(allocated=0, graphs=2 * MIB)
        for _ in range(2):
            do("cuGraphLaunch" + suffix, executable, handle)
            agree(graphs=66 * MIB)
            do("cuDeviceGraphMemTrim", 0)
            agree(graphs=2 * MIB)
        do("cuGraphUpload" + suffix, executable, handle)
        do("cuGraphExecDestroy", executable)
        agree(graphs=64 * MIB)
        do("cuDeviceGraphMemTrim", 0)
    do("cuStreamDestroy_v2", stream)
    agree(graphs=0, objects=0)


def every_way_to_instantiate():
    start()
    graph = driver.sim_graph(ctypes.c_size_t(6 * MIB))
    for entry in ("cuGraphInstantiate", "cuGraphInstantiate_v2"):
        get(entry, graph, 0, 0, 0)
    for entry in ("cuGraphInstantiateWithParams", "cuGraphInstantiateWithParams_ptsz"):
        get(entry, graph, bytes(32))
    agree(graphs=24 * MIB)


if __name__ == "__main__":
    main(globals())
