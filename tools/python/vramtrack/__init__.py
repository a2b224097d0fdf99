"""Ask vramtrack about this process's GPU memory.

Start the program with ``vramtrack run -- python script.py``. Without that, questions raise
`NotPreloadedError`, and phases warn once and do nothing. `gpus` works either way.
"""

from vramtrack._gpus import Gpu, GpuProcess, NvmlError, gpus
from vramtrack._process import (
    KINDS,
    NotPreloadedError,
    Usage,
    active,
    begin_phase,
    block_add,
    block_remove,
    end_phase,
    phase,
    report,
    reset_peak,
    usage,
    usage_by_kind,
)

__all__ = [
    "KINDS",
    "Gpu",
    "GpuProcess",
    "NotPreloadedError",
    "NvmlError",
    "Usage",
    "active",
    "begin_phase",
    "block_add",
    "block_remove",
    "end_phase",
    "gpus",
    "phase",
    "report",
    "reset_peak",
    "usage",
    "usage_by_kind",
]


# IPython looks these two up by name. They import late, to keep `import vramtrack` quick.
def load_ipython_extension(shell: object) -> None:
    """Called by ``%load_ext vramtrack``."""
    from vramtrack._notebook import load

    load(shell)


def unload_ipython_extension(shell: object) -> None:
    """Called by ``%unload_ext vramtrack``."""
    from vramtrack._notebook import unload

    unload(shell)
