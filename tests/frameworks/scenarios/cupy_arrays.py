"""Relaxes a grid with CuPy, whose kernels NVRTC really compiles, and then multiplies matrices."""

import cupy
from figures import OOM, hold, tell

SIDE = 4096
pool = cupy.get_default_memory_pool()


def make_grid(side):
    return cupy.ones((side, side), "f4")


def relax(grid):
    for _ in range(20):
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        grid[1:-1, 1:-1] = around / 4


def powers_of(matrix):
    powers = [matrix]
    for _ in range(5):
        powers.append(powers[-1] @ matrix)
    return powers


grid = make_grid(SIDE)
relax(grid)
powers = powers_of(grid)
# CuPy keeps no peaks. The most is in use now, and the pool has given nothing back.
tell(peak_in_use=pool.used_bytes(), peak_reserved=pool.total_bytes())
hold()
if OOM:
    relax(make_grid(int((cupy.cuda.Device().mem_info[1] / 2 / 4) ** 0.5)))  # @oom
