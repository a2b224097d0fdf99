"""The scenarios of real work, most telling first. The simulator and the GPU suite share them."""

from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent / "scenarios"


@dataclass(frozen=True)
class Scenario:
    framework: str  # A name for `./dev sim --with`.
    file: str
    settings: dict = field(default_factory=dict)

    @property
    def path(self):
        return FOLDER / self.file


def _back_end(setting):
    return Scenario("torch", "torch_convnet.py", {"PYTORCH_CUDA_ALLOC_CONF": setting})


CATALOG = {
    "convnet": Scenario("torch", "torch_convnet.py"),
    "transformer": Scenario("torch", "torch_transformer.py"),
    "jax": Scenario("jax", "jax_step.py"),
    "llama": Scenario("llama", "llama_answer.py"),
    "expandable": _back_end("expandable_segments:True"),
    "malloc_async": _back_end("backend:cudaMallocAsync"),
    "graphs": Scenario("torch", "torch_graphs.py"),
    "generate": Scenario("torch", "torch_generate.py"),
    "cupy": Scenario("cupy", "cupy_arrays.py"),
    "keras": Scenario("tensorflow", "keras_fit.py"),
    "onnx": Scenario("onnxruntime", "onnx_session.py"),
    "loader": Scenario("torch", "torch_loader.py"),
    "ranks": Scenario("torch", "torch_ranks.py"),
    "compile": Scenario("torch", "torch_compile.py"),
}


def figures_in(output):
    """What a scenario printed, as one dictionary for each process, in their order."""
    processes = [{}]
    for name, number in (line.split() for line in output.splitlines()):
        if name in processes[-1]:
            processes.append({})
        processes[-1][name] = int(number)
    return processes
