"""Layers, operators, forward lines and categories, on PyTorch's CUDA build."""

import json

import pytest
from real_frameworks import SCENARIOS

from harness import line_of

SCRIPT = SCENARIOS / "torch_models.py"
KEYS = ["parameters", "gradients", "optimizer", "activations", "temporary", "other"]
TRAINED = ["transformer", "convolutional", "mixed", "checkpointed", "reentrant"]


@pytest.fixture(scope="module")
def profile(real):
    return real.run("torch", SCRIPT.name, SIM_DEVICES=8)


def model(profile, name):
    """PyTorch's own figures, our device, and its sites of tensors."""
    own = json.loads(profile.stdout)[name]
    [device] = [d for d in profile.process["devices"] if d["ordinal"] == own["device"]]
    return own, device, profile.sites(kind="tensors", device=own["device"])


def lines(profile, stack):
    frames = [profile.process["frames"][index] for index in stack]
    return [frame["line"] for frame in frames if (frame["file"] or "").endswith(SCRIPT.name)]


@pytest.mark.parametrize("name", [*TRAINED, "in_step", "frozen", "own_optimizer"])
def test_categories_are_the_models_own_tensors_at_the_peak(profile, name):
    own, device, sites = model(profile, name)
    categories = device["categories"]
    assert list(categories) == KEYS
    assert sum(categories.values()) == device["max"]["tensors"] == own["peak"]
    for key in ("parameters", "gradients", "optimizer"):
        assert categories[key] == pytest.approx(own[key], rel=0.002)
    by_sites = dict.fromkeys(KEYS, 0)
    for site in sites:
        for key, size in site.get("categories", {site["category"]: site["at_max"]}).items():
            by_sites[key] += size
    assert by_sites == categories
    if name in TRAINED:
        assert (
            categories["other"] < 0.05 * own["peak"] < 0.5 * own["peak"] < categories["activations"]
        )


def test_what_a_step_frees_again_is_temporary_and_a_workspace_is_other(profile):
    own, device, _ = model(profile, "in_step")
    assert device["categories"]["temporary"] == own["parameters"]  # Adam's square roots
    assert device["categories"]["activations"] == 512  # the loss
    assert device["categories"]["other"] > 16 << 20


def test_a_tensor_has_its_layer_and_operator(profile):
    _, _, sites = model(profile, "transformer")
    found = {(s.get("pass"), s.get("layer"), s.get("operator"), s["category"]) for s in sites}
    assert found >= {
        (None, "Embedding", "to", "parameters"),
        ("forward", "Block", "softmax", "activations"),
        ("forward", "GELU", "gelu", "temporary"),
        ("forward", "LayerNorm", "layer_norm", "activations"),
        ("backward", "GELU", "gelu_backward", "temporary"),
        ("backward", "Linear", "mm", "gradients"),
        ("optimizer", None, "zeros_like", "optimizer"),
    }
    _, _, sites = model(profile, "convolutional")
    made = {site["layer"] for site in sites if site["category"] == "parameters"}
    assert made == {"Conv2d", "BatchNorm2d", "Linear"}


def test_all_that_a_backward_thread_takes_has_a_forward_line(profile):
    sites = profile.sites(backward=True)
    assert {site["kind"] for site in sites} >= {"tensors", "allocated"}
    in_train = {lines(profile, site["forward"])[-2] for site in sites}
    made, forward = line_of(SCRIPT, "made"), line_of(SCRIPT, "forward")
    assert in_train - {line_of(SCRIPT, "backward")} == {made, forward}
    softmax = [site for site in sites if site.get("operator") == "_softmax_backward_data"]
    assert {lines(profile, s["forward"])[0] for s in softmax} == {line_of(SCRIPT, "attention")}
    assert {site["layer"] for site in softmax} == {"Block"}
    assert "backward_thread" not in profile.notes


def test_a_kept_graph_has_its_lines_in_every_backward_pass(real):
    script = """import torch
weights = torch.ones(1 << 20, device="cuda", requires_grad=True)
loss = weights.sin().sum()
for again in (True, True, False):
    loss.backward(retain_graph=again)"""
    profile = real.run("torch", "python", "-c", script)
    site = profile.site(kind="tensors", operator="cos")
    assert (site["calls"], profile.process["frames"][site["forward"][0]]["line"]) == (3, 3)
    categories = profile.device["categories"]  # With no module, a leaf counts as a parameter.
    assert categories["parameters"] == categories["gradients"] == 4 << 20
