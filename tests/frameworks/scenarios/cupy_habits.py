"""CuPy's pool on another thread, beside a hook of the user's, destroyed whole, and at its cap."""

import threading

import cupy

import vramtrack

MIB = 1 << 20
pool = cupy.get_default_memory_pool()


def agree():
    assert vramtrack.usage("tensors").current == pool.used_bytes()
    assert vramtrack.usage("reserved").current == pool.total_bytes()


class Counter(cupy.cuda.MemoryHook):
    name = "counter"
    calls = 0

    def malloc_postprocess(self, **arguments):
        self.calls += 1


def on_a_thread():
    kept.append(cupy.empty(3 * MIB + 1, "u1"))  # @thread


kept = [cupy.empty(8 * MIB, "u1"), cupy.empty(0)]
thread = threading.Thread(target=on_a_thread)
thread.start()
thread.join()
with Counter() as counter:
    kept.append(cupy.empty(5 * MIB, "u1"))  # @hooked
    print("hooks", list(cupy.cuda.memory_hook.get_memory_hooks()), counter.calls)
agree()
del kept[0]
agree()
pool.free_all_blocks()
agree()

other = cupy.cuda.MemoryPool()
block = other.malloc(7 * MIB)
del other, block
agree()

pool.set_limit(size=64 * MIB)
cupy.empty(60 * MIB, "u1")  # @capped
