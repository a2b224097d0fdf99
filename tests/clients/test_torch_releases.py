"""Each hook on PyTorch's autograd stands alone, and none changes a result."""

from pathlib import Path

import pytest

from harness import DEPS, LIBRARY, execute, line_of, need

TRAINS = Path(__file__).with_name("trains_briefly.py")
REAL = {"LD_LIBRARY_PATH": "", "PYTHONDONTWRITEBYTECODE": ""}  # not the stand-in's libc10


@pytest.fixture(scope="module")
def python():
    return need(DEPS / "torch/bin/python", "PyTorch")


@pytest.fixture(scope="module")
def plain(python, tmp_path_factory):
    return execute([python, TRAINS], tmp_path_factory.mktemp("plain"), **REAL).stdout


def details(profile, weights):
    """Which of the details that a whole release gives are in this report."""
    categories = profile.process["host"]["categories"]
    assert sum(categories.values()) == profile.process["host"]["max"]["tensors"]
    backward = profile.sites(**{"pass": "backward"}, operator="gelu_backward")
    frames = profile.process["frames"]
    lines = {frames[s["forward"][-1]]["line"] for s in backward if "forward" in s}
    assert lines <= {line_of(TRAINS, "trained")}
    found = {
        "parameters": categories["parameters"] == weights,
        "gradients": categories["gradients"] == weights,
        "optimizer": categories["optimizer"] == weights,
        "line": bool(lines),
        "backward layer": {site.get("layer") for site in backward} == {"GELU"},
        "activations": bool(profile.sites(layer="GELU", category="activations")),
        "layer": bool(profile.sites(layer="Linear", operator="linear")),
    }
    assert all(found[key] or not categories[key] for key in ("parameters", "gradients"))
    return {name for name, there in found.items() if not there}


@pytest.mark.parametrize(
    ("symbols", "lost"),
    [
        ([], set()),
        (["17set_gradient_edge", "12mutable_grad"], {"backward layer", "gradients"}),
        (["6Engine7execute", "13SavedVariableC1"], set()),
        (["17evaluate_function"], {"line", "backward layer", "gradients"}),
        (["17set_requires_grad", "8set_data"], {"parameters", "gradients"}),
        (["11StorageImplE"], {"parameters", "gradients"}),  # as if tensors had another layout
    ],
    ids=lambda value: " ".join(sorted(value)),
)
def test_a_release_that_lacks_a_symbol_loses_that_detail_alone(box, python, plain, symbols, lost):
    # A symbol that PyTorch has renamed is one that we have under another name.
    library = LIBRARY.read_bytes()
    for symbol in map(str.encode, symbols):
        assert symbol in library
        library = library.replace(symbol, symbol[:-1] + b"X")
    copy = box.path / "lib/libvramtrack.so"
    copy.parent.mkdir()
    copy.write_bytes(library)
    (box.path / "bin").symlink_to(LIBRARY.parents[1] / "bin")
    profile = box.profile(python, TRAINS, **REAL, LD_PRELOAD=copy, VRAMTRACK_TENSORS="all")
    assert profile.stdout == plain
    assert details(profile, int(plain.split()[1])) == lost
