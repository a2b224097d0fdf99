"""The ways to reach the driver and the runtime. Nothing here loads the driver before it must."""

import ctypes
import os
import sys

MIB = 1 << 20
ALLOCATE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)


def _start():
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert not driver.cuInit(0) and not driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0)
    return driver


def _look_up(function, name, version):
    address = ctypes.c_void_p()
    function(name, ctypes.byref(address), version, ctypes.c_uint64(0), None)
    return address.value


def _allocate(function, size):
    assert not ALLOCATE(function)(ctypes.byref(ctypes.c_uint64()), size)


def each_route():
    driver = _start()
    _allocate(("cuMemAlloc_v2", driver), 2 * MIB)
    _allocate(_look_up(driver.cuGetProcAddress, b"cuMemAlloc", 11030), 4 * MIB)
    itself = ctypes.CFUNCTYPE(
        ctypes.c_int,
        ctypes.c_char_p,
        ctypes.c_void_p,
        ctypes.c_int,
        ctypes.c_uint64,
        ctypes.c_void_p,
    )
    again = itself(_look_up(driver.cuGetProcAddress_v2, b"cuGetProcAddress", 12000))
    _allocate(_look_up(again, b"cuMemAlloc", 12000), 8 * MIB)


def nothing_is_invented():
    everything = ctypes.CDLL(None)
    assert not any(
        hasattr(everything, name)
        for name in ("cuInit", "cudaMalloc", "_ZN3c1010TensorImpl12mutable_gradEv")
    )
    for name, error in ((b"cuMemAlloc_v2", 500), (b"cudaMalloc", 302)):
        export = int(os.environ[name.decode()]) + _base()
        assert ALLOCATE(export)(None, 1) == error
    driver = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    assert hasattr(everything, "cuInit")
    for _ in range(2):
        assert not hasattr(driver, "cuInit_v2") and not hasattr(driver, "cudaMalloc")
        assert not hasattr(driver, "cuModuleGetGlobal") and not hasattr(
            everything, "cuModuleGetGlobal"
        )
        assert not _look_up(driver.cuGetProcAddress_v2, b"cuNothing", 12000)


def _base():
    with open("/proc/self/maps") as maps:
        return next(int(line.split("-")[0], 16) for line in maps if "libvramtrack" in line)


def every_version():
    """Asks for a context, a block and a pool's block as programs of several ages would."""
    driver = ctypes.CDLL("libcuda.so.1")
    assert not driver.cuInit(0)

    def call(name, version, *arguments, flags=0):
        address, out = ctypes.c_void_p(), ctypes.c_uint64()
        driver.cuGetProcAddress_v2(
            name, ctypes.byref(address), version, ctypes.c_uint64(flags), None
        )
        entry = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * (1 + len(arguments)))
        assert not entry(address.value)(ctypes.byref(out), *arguments)

    for version, arguments in ((11030, (0, 1)), (11040, (0, 0, 0, 1)), (13000, (0, 0, 1))):
        call(b"cuCtxCreate", version, *arguments)
    call(b"cuMemAlloc", 2000, 2 * MIB)
    call(b"cuMemAlloc", 12000, 4096 * MIB)
    for flags in (0, 2):
        call(b"cuMemAllocAsync", 12000, 8 * MIB, 0, flags=flags)


def unknown_variant():
    _allocate(_look_up(_start().cuGetProcAddress_v2, b"cuMemAlloc", 99000), 64 * MIB)


def two_local_runtimes():
    """Each runtime has a current device of its own, which shows where a call went."""
    new, old = (ctypes.CDLL(os.environ[name]) for name in ("NEW", "OLD"))
    if os.environ["SCOPE"] == "global":
        ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)
    assert not old.cudaSetDevice(1)
    for _ in range(2):
        assert not new.plugin_allocate(ctypes.c_size_t(2 * MIB))
        assert not old.plugin_allocate(ctypes.c_size_t(4 * MIB))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
