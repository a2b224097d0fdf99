"""Asks the real UCX, in the folder given, to report CUDA calls, as its registration cache does."""

import ctypes
import sys

MEMORY_TYPE_EVENTS = 1 << 20 | 1 << 21
addresses = []


@ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(ctypes.c_size_t), ctypes.c_void_p)
def handler(sort, event, argument):
    addresses.append(event[0])


driver = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
ctypes.CDLL(f"{sys.argv[1]}/libucs.so.0", ctypes.RTLD_GLOBAL)
ucm = ctypes.CDLL(f"{sys.argv[1]}/libucm.so.0")
ucm.ucm_set_event_handler.restype = ctypes.c_int8
status = ucm.ucm_set_event_handler(MEMORY_TYPE_EVENTS, 0, handler, None)
addresses.clear()
driver.cuInit(0)
driver.cuMemFree_v2(ctypes.c_size_t(4096))
ctypes.CDLL(None).cuMemFree_v2(ctypes.c_size_t(8192))  # as a program that links the driver does
ucm.ucm_unset_event_handler(MEMORY_TYPE_EVENTS, handler, None)
print(status, addresses)
