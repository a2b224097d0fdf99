"""The scenarios of tests/frameworks, for each framework that this machine has."""

import functools
import json
import os
import shutil
import subprocess
import sys

import pytest
from catalog import CATALOG, figures_in

from harness import MIB, ROOT

OUT_OF_MEMORY = 2
HAS_A_GPU = {
    "torch": "import torch; assert torch.cuda.is_available()",
    "jax": "import jax; jax.devices('cuda')",
    "tensorflow": "import tensorflow; assert tensorflow.config.list_physical_devices('GPU')",
    "cupy": "import cupy; assert cupy.cuda.is_available()",
    "llama": "import gguf, shutil; assert shutil.which('llama-completion')",
    "onnxruntime": "import onnx, onnxruntime; assert onnxruntime.get_device() == 'GPU'",
}
# The package's own copies of pytest's dependencies must not hide those of a framework.
USERS_PATH = ":".join(
    part for part in os.environ.get("PYTHONPATH", "").split(":") if part != str(ROOT / "python")
)


@functools.cache
def works(python, code):
    env = {**os.environ, "PYTHONPATH": USERS_PATH}
    result = subprocess.run([python, "-c", code], env=env, capture_output=True, check=False)
    return result.returncode == 0


def python_for(scenario):
    variable = f"PYTHON_{scenario.framework.upper()}"
    python = os.environ.get(variable, sys.executable)
    if not shutil.which(python) or not works(python, HAS_A_GPU[scenario.framework]):
        pytest.skip(f"needs {scenario.framework} for CUDA: set {variable}")
    finds = "import importlib.util; assert importlib.util.find_spec('transformers')"
    if "from transformers" in scenario.path.read_text() and not works(python, finds):
        pytest.skip("needs transformers")
    return python


def compare(gpu, hold, figures):
    """llama.cpp names its buffers to a hundredth of a MiB, and ONNX Runtime only its weights."""
    if "peak_in_use" in figures:
        ours = {"peak_in_use": hold.most["tensors"], "peak_reserved": hold.most["reserved"]}
        for name, size in ours.items():
            gpu.record(name, [size, figures.get(name)])
        assert figures == {name: ours[name] for name in figures}
    else:
        gpu.record("peak_reserved", [hold.most["allocated"], sum(figures.values())])
        gpu.record("remark", f"the framework's is its {' + '.join(figures)}")
        assert hold.most["allocated"] >= sum(figures.values()) - MIB // 50 > 0


@pytest.mark.parametrize("key", CATALOG)
def test_scenario(box, gpu, key):
    scenario = CATALOG[key]
    settings = {"SCENARIO_HOLDS": 1, "PYTHONPATH": USERS_PATH, **scenario.settings}
    run = gpu.run(python_for(scenario), scenario.path, "--oom", status=1, **settings)
    told = figures_in(run.stdout)
    assert len(run.holds) == len(told), run.stdout + run.stderr
    for hold, figures in zip(run.holds, told):
        compare(gpu, hold, figures)
        if hold.by_process or len(told) == 1:  # The whole GPU's figure has every rank in it.
            hold.check()
    report = json.loads(box.command("report", *box.files("vramtrack.*"), "--format", "json").stdout)
    errors = [f["error"] for process in report["processes"] for f in process["failures"]]
    assert OUT_OF_MEMORY in errors, run.stderr
