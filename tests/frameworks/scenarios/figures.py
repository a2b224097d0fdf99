"""How a scenario prints its framework's own figures, and lets nvidia-smi look at it.

Every scenario does some real work and prints `peak_in_use` and `peak_reserved`, in bytes, if its
framework knows them. With --oom it then repeats the work at a size that cannot fit, on the line
marked @oom, and dies. No kernel runs on the simulator, so none branches on a computed value.
"""

import os
import sys

OOM = "--oom" in sys.argv


def tell(**figures):
    # One write, so that the lines of two processes cannot mix.
    sys.stdout.write("".join(f"{name} {int(number)}\n" for name, number in figures.items()))
    sys.stdout.flush()


def hold(pid=None):
    """For the GPU suite, waits while it compares this process, or `pid`, with nvidia-smi."""
    if os.environ.get("SCENARIO_HOLDS"):
        tell(hold=pid or os.getpid())
        sys.stdin.readline()


def tell_pytorchs():
    cuda = sys.modules["torch"].cuda
    cuda.synchronize()
    tell(peak_in_use=cuda.max_memory_allocated(), peak_reserved=cuda.max_memory_reserved())


def too_many(bytes_each):
    """So many things of this size do not fit on PyTorch's current GPU."""
    cuda = sys.modules["torch"].cuda
    return cuda.get_device_properties(cuda.current_device()).total_memory // bytes_each + 1
