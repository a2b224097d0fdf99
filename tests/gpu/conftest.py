import functools
import os
import subprocess
import sys

import pytest

pytest.register_assert_rewrite("machine")

import table  # noqa: E402
from machine import Gpu, nvidia_smi  # noqa: E402

from harness import COMMAND, ROOT  # noqa: E402

sys.path.append(str(ROOT / "tests/frameworks"))


@functools.cache
def has_gpu():
    return bool(nvidia_smi("--query-gpu=uuid,memory.used"))


def pytest_runtest_setup():
    if not has_gpu():
        pytest.skip("needs a GPU")
    if os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.skip("GPU tests disturb one another: run them with ./dev test -n0 tests/gpu")


def pytest_runtest_logreport(report):
    if os.environ.get("RESULTS") and (report.when == "call" or not report.passed):
        table.add(os.environ["RESULTS"], report)


@pytest.fixture(scope="session")
def gpu_uuid():
    command = [COMMAND, "gpus", "--pick", "5GiB"]
    picked = subprocess.run(command, capture_output=True, text=True, check=False)
    assert picked.returncode == 0, picked.stderr
    return picked.stdout.strip()


@pytest.fixture
def gpu(box, gpu_uuid, record_property):
    return Gpu(box, gpu_uuid, record_property)


@pytest.fixture(params=["static", "shared"])
def case(gpu, request):
    """Runs a scenario of cases.cu, with each runtime."""
    return lambda name, **settings: gpu.program(f"cases_{request.param}", name, **settings)
