"""The blocks inside the pools of JAX, TensorFlow, CuPy and ggml, against their own figures."""

import json
import shutil
import subprocess
from collections import Counter

import pytest
from catalog import figures_in
from real_frameworks import SCENARIOS

from harness import DEPS, MIB, line_of


def allocator(device, name):
    [found] = [entry for entry in device["allocators"] if entry["name"] == name]
    return found


def held(profile, key, field="at_max", **wanted):
    sums = Counter()
    for site in profile.sites(**wanted):
        sums[key(site)] += site[field]
    return +sums


def packages(name):
    [folder] = (DEPS / f"with-{name}").glob("lib/python*/site-packages")
    return folder


@pytest.mark.parametrize(
    ("scenario", "name"), [("jax", "jax"), ("keras", "tensorflow"), ("cupy", "cupy")]
)
def test_the_peak_is_the_frameworks_own_and_lies_on_the_users_lines(real, scenario, name):
    profile = real.scenario(scenario)
    [own] = figures_in(profile.stdout)
    ours = allocator(profile.device, name)
    assert ours["peak"] == profile.device["max"]["tensors"] == own["peak_in_use"]
    assert ours["reserved"] == own.get("peak_reserved", profile.device["max"]["allocated"])
    files = held(profile, lambda site: profile.place(site)[0], allocator=name)
    assert all((SCENARIOS / file).exists() for file in files), files
    assert {site["pool"] for site in profile.sites(kind="allocated")} == {name}
    assert not any(site["leaked"] for site in profile.sites(pool=name))
    assert profile.process["phases"] == []


@pytest.mark.parametrize("whole", ["true", "false"])
def test_jax_on_two_gpus_with_a_whole_or_a_growing_pool(real, whole):
    script = SCENARIOS / "jax_arrays.py"
    profile = real.run("jax", script, SIM_DEVICES=2, XLA_PYTHON_CLIENT_PREALLOCATE=whole)
    for device, own in zip(profile.process["devices"], json.loads(profile.stdout)["stats"]):
        assert device["max"]["tensors"] == own["peak_bytes_in_use"]
        assert device["max"]["reserved"] == own["peak_pool_bytes"]
        lines = held(profile, profile.place, kind="tensors", device=device["ordinal"])
        assert lines[script.name, line_of(script, "batch")] >= 8 * MIB
        assert lines[script.name, line_of(script, "result")] >= 24 * MIB
        assert {file for file, _ in lines} == {script.name}


def test_jaxs_profiler_keeps_its_annotations(real):
    settings = {"SIM_DEVICES": 2, "XLA_PYTHON_CLIENT_PREALLOCATE": "true"}
    ours, plain = (
        json.loads(run("jax", SCENARIOS / "jax_arrays.py", **settings).stdout)["traced"]
        for run in (real.run, real.plain)
    )
    # Each GPU's own thread, such as "[0]", may end its range after the trace has stopped.
    ours, plain = ([name for name in names if name[0] != "["] for names in (ours, plain))
    assert ours == plain and "jit__lambda:XLA GPU module" in plain


def test_a_stripped_jax_is_one_row_with_a_note(real, tmp_path):
    plugins = packages("jax") / "jax_plugins"
    [original] = plugins.rglob("xla_cuda_plugin.so")
    shutil.copytree(plugins, tmp_path / plugins.name, ignore=shutil.ignore_patterns(original.name))
    stripped = tmp_path / original.relative_to(plugins.parent)
    subprocess.run(["strip", "-o", stripped, original], check=True)
    path = f"{tmp_path}:{real.settings('jax')['PYTHONPATH']}"
    profile = real.run("jax", "jax_step.py", PYTHONPATH=path)
    stripped.unlink()
    [own] = figures_in(profile.stdout)
    assert profile.device["max"]["tensors"] is None and "closed_pool" in profile.notes
    assert held(profile, lambda site: site["pool"], "at_peak", kind="allocated") == {
        "jax": own["peak_reserved"]
    }
    assert "JAX's pool" in profile.text and "no symbols" in profile.text


def test_cupys_pool_in_awkward_moments(real):
    script = SCENARIOS / "cupy_habits.py"
    profile = real.run("cupy", script, status=1)
    assert profile.stdout == "hooks ['counter'] 1\n" and "OutOfMemoryError" in profile.stderr
    lines = held(profile, lambda site: profile.place(site)[1], "peak", kind="tensors")
    assert lines[line_of(script, "thread")] == 3 * MIB + 512
    assert lines[line_of(script, "hooked")] == 5 * MIB
    [failure] = profile.process["failures"]
    assert (failure["allocator"], failure["bytes"]) == ("cupy", 60 * MIB)
    assert profile.place(failure)[1] == line_of(script, "capped")
    assert failure["verdict"]["cause"] == "limit"


def test_with_tensors_off_a_pool_is_still_named_and_no_leak(real):
    profile = real.run("cupy", "cupy_arrays.py", flags=("--tensors", "off"))
    assert profile.sites(kind="tensors") == [] and profile.device["max"]["tensors"] is None
    assert {(s["pool"], s["leaked"]) for s in profile.sites(kind="allocated")} == {("cupy", 0)}


def test_two_frameworks_give_one_account(real):
    cupy = real.settings("cupy")
    torch = real.settings("torch")
    paths = {
        "PYTHONPATH": f"{torch['PYTHONPATH']}:{packages('torch')}:{packages('cupy')}",
        "LD_LIBRARY_PATH": f"{torch['LD_LIBRARY_PATH']}:{cupy['LD_LIBRARY_PATH']}",
    }
    profile = real.run("torch", "torch_and_cupy.py", **paths)
    [own] = figures_in(profile.stdout)
    for name in ("torch", "cupy"):
        ours = allocator(profile.device, name)
        assert (ours["peak"], ours["reserved"]) == (own[name], own[f"{name}_reserved"])
    assert profile.device["max"]["tensors"] == (96 + 16) * MIB
    assert profile.device["max"]["reserved"] == own["torch_reserved"] + own["cupy_reserved"]
    assert "PyTorch's pool" in profile.text and "CuPy's pool" in profile.text


def test_llamas_buffers_equal_its_log_and_its_tensors_have_names(real):
    profile = real.scenario("llama")
    [log] = figures_in(profile.stdout)
    buffers = held(profile, lambda site: site.get("label"), "at_peak", kind="allocated")
    for label, name in (("weights", "weights"), ("KV cache", "kv_cache"), ("compute", "compute")):
        assert buffers[label] == pytest.approx(log[name], abs=0.005 * MIB)
    assert set(buffers) == {"weights", "KV cache", "compute", "scratch"}
    tensors = held(profile, lambda site: site["label"], allocator="ggml")
    assert tensors["blk.*.attn_q.weight"] == 4 * 512 * 512 * 2
    assert tensors["cache_k_l*"] + tensors["cache_v_l*"] == buffers["KV cache"]
    assert profile.device["current"]["tensors"] == 0


def test_onnx_runtimes_arena_is_one_row_with_its_setting(real):
    profile = real.scenario("onnx")
    assert {site["pool"] for site in profile.sites(kind="allocated")} == {"onnxruntime"}
    assert profile.device["max"]["tensors"] is None
    assert "ONNX Runtime's arena" in profile.text and "arena_extend_strategy" in profile.text
