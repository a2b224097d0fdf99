"""JAX passes over CUDA unless the driver's device file exists, so Python is told that it does."""

import os.path

_exists = os.path.exists
os.path.exists = lambda path: path == "/dev/nvidiactl" or _exists(path)
