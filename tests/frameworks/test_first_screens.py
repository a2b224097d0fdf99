"""The summary of each scenario names something that its user could change."""

import re

import pytest
from catalog import CATALOG

from harness import COMMAND, execute, flat
from rows import blocks_in

# What the largest rows must say, from each scenario's own source.
NAMED = {
    "convnet": ["Conv2d", "Block.forward > relu", "by category: activations"],
    "transformer": ["NewGELUActivation > mul", "backward of", "train_step > adam.step"],
    "generate": ["cache_utils.py", "load_model >"],
    "compile": ["train_step > torch.compile", "backward of torch.compile"],
    "graphs": ["capture > Linear"],
    "jax": ["of which JAX reserved", "of which arrays", "train > jit", "load_batch > device_put"],
    "keras": ["of which TensorFlow reserved", "train > fit"],
    "cupy": ["of which CuPy reserved", "powers_of > __matmul__", "make_grid > ones"],
    "llama": ["KV cache", "weights", "cache_k_l*"],
    "onnx": ["ONNX Runtime's arena", "arena_extend_strategy"],
}
NOISE = r"reraise_with|error_handler|<listcomp>|\(null\)|\bnan\b|backward thread|Pinned.* \d+ B\b"


def report(profile, *flags):
    return execute([COMMAND, "report", profile.path, *flags], profile.path.parent).stdout


@pytest.mark.parametrize("key", CATALOG)
def test_the_first_screen(real, key):
    text = report(real.scenario(key))
    assert len(text.splitlines()) <= (42 if key == "ranks" else 36)
    assert max(map(len, text.splitlines())) <= 104
    assert not re.search(NOISE, text) and "Leaked" not in text
    for words in NAMED.get(key, []):
        assert words in flat(text)
    assert ("PyTorch" in text) == (CATALOG[key].framework == "torch")
    if key != "llama":
        assert all(CATALOG[key].file in where for _, where in blocks_in(text))


@pytest.mark.parametrize("key", ["transformer", "convnet", "compile"])
def test_every_row_of_training_has_a_line_of_the_script(real, key):
    rows = blocks_in(report(real.scenario(key), "--top", "1000"))
    assert len(rows) >= 6
    assert all(re.search(rf"{CATALOG[key].file}:\d+$", where) for _, where in rows)


@pytest.mark.parametrize(
    ("by", "name"), [("layer", "NewGELUActivation"), ("operator", "addmm"), ("site", "adam.step")]
)
def test_the_rows_of_a_transformer_add_up_in_any_terms(real, by, name):
    profile = real.scenario("transformer")
    rows = blocks_in(report(profile, "--by", by, "--top", "1000"))
    assert any(name in where for _, where in rows)
    mib = sum(float(size.split()[0]) for size, _ in rows if size.endswith("MiB"))
    assert mib == pytest.approx(profile.device["max"]["tensors"] / 2**20, abs=2)


def test_by_category_shows_the_devices_figures(real):
    profile = real.scenario("transformer")
    text = flat(report(profile, "--by", "category"))
    for name in ("parameters", "optimizer", "activations"):
        assert re.search(rf"{profile.device['categories'][name] / 2**20:.1f} MiB \d+% {name}", text)
