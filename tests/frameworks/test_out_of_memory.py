"""Verdicts on real frameworks, and what happens when their remedies are followed."""

import re

import pytest
from catalog import CATALOG, FOLDER

from harness import MIB, line_of
from verdicts import in_mib, verdict_of

CARD = {"SIM_CARD": 2048 * MIB, "SIM_DEVICES": 1}


@pytest.fixture
def torch(real):
    def run(*arguments, status=1, **settings):
        return real.run(
            "torch", "torch_shortages.py", *arguments, status=status, **CARD, **settings
        )

    return run


def shown(mark, file="torch_shortages.py"):
    return f"{file}:{line_of(FOLDER / file, mark)})"


def test_fragmented(torch):
    profile = torch("fragmented", PYTORCH_ALLOC_CONF="garbage_collection_threshold:0.9")
    verdict = verdict_of(profile, "fragmented")
    assert in_mib(verdict) == {"free": 148, "context": 300, "in_use": 32, "unused": 1568}
    assert verdict["largest_free"] == 98 * MIB
    assert f"{shown('result')}. Verdict" in profile.text
    pins = profile.text.split("1568.0 MiB by 32.0 MiB in 16 blocks ")[1]
    assert shown("summaries") in pins.split("Try")[0]
    variable, value = re.search(r"Try (\w+)=(\S+), ", verdict["remedy"]).groups()
    assert value == "garbage_collection_threshold:0.9,expandable_segments:True"
    torch("fragmented", status=0, **{variable: value})


def test_a_retry_inside_except(torch):
    profile = torch("retries")
    verdict = verdict_of(profile, "full")
    assert in_mib(verdict) == {"free": 248, "context": 300, "in_use": 1500}
    assert [part["bytes"] for part in verdict["held_over"]] == [1000 * MIB]
    assert re.search(r"1000.0 MiB tensors [^,]*, left over 500.0 MiB", profile.text)
    assert "after the `except` block" in verdict["remedy"]
    torch("retries", "fixed", status=0)


def test_a_caught_failure_is_not_the_cause_of_a_later_death(torch):
    profile = torch("unrelated")
    verdict_of(profile, "full", fatal=False)
    assert profile.text.count("Failed:") == 1 and "The program went on." in profile.text


def test_a_clean_up_does_not_hide_the_death(torch):
    profile = torch("cleanup")
    assert in_mib(verdict_of(profile, "full")) == {"free": 748, "context": 300, "in_use": 1000}
    assert f"1000.0 MiB tensors cleanup > take ({shown('weights')}" in profile.text


def test_the_memory_fraction(torch):
    verdict = verdict_of(torch("capped", 0.25), "limit")
    assert verdict["limit"] == {
        "name": "torch.cuda.set_per_process_memory_fraction",
        "bytes": 512 * MIB,
    }
    torch("capped", re.search(r"to ([\d.]+) or more", verdict["remedy"])[1], status=0)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("cache_and_library", "empty_cache()"),
        ("graphs", "graph_pool_handle()"),
        ("mem_pool", "use_on_oom=True"),
    ],
)
def test_cached(torch, case, words):
    verdict = verdict_of(torch(case), "cached")
    assert verdict["allocator"] == "torch" and words in verdict["remedy"]
    torch(case, "fixed", status=0)


def test_cached_for_another_stream(torch):
    verdict = verdict_of(torch("streams"), "cached")
    assert "1398.0 MiB lay unused in PyTorch's pool, kept for other streams" in verdict["text"]
    variable, value = re.search(r"Try (\w+)=(\S+), ", verdict["remedy"]).groups()
    torch("streams", status=0, **{variable: value})


def test_jaxs_pool_is_capped(real):
    profile = real.run("jax", "pool_shortages.py", "jax_capped", status=1, **CARD)
    verdict = verdict_of(profile, "limit")
    assert verdict["limit"] == {"name": "XLA_CLIENT_MEM_FRACTION", "bytes": 1536 * MIB}
    assert f"{shown('too_much', 'pool_shortages.py')}. Verdict" in profile.text
    assert profile.advice == []
    variable, value = re.search(r"Raise (\w+) to ([\d.]+)", verdict["remedy"]).groups()
    real.run("jax", "pool_shortages.py", "jax_capped", **CARD, **{variable: value})


def test_cupys_pool_is_fragmented_or_capped(real):
    command = ("cupy", "pool_shortages.py", "cupy_fragmented")
    verdict = verdict_of(real.run(*command, status=1, **CARD), "fragmented")
    assert (verdict["allocator"], verdict["largest_free"]) == ("cupy", 190 * MIB)
    capped = real.run(*command, status=1, CUPY_GPU_MEMORY_LIMIT=1000 * MIB, **CARD)
    assert verdict_of(capped, "limit")["limit"]["bytes"] == 1000 * MIB


@pytest.mark.parametrize("key", CATALOG)
def test_each_scenarios_death_has_a_cause_and_its_health_no_failure(real, key):
    profile = real.scenario(key, oom=True)
    dead = [p for p in profile.report["processes"] if any(f["fatal"] for f in p["failures"])]
    [verdict] = [f["verdict"] for f in dead[0]["failures"] if "verdict" in f]
    assert verdict["cause"] in ("too_large", "full", "limit") and not verdict["held_over"]
    assert sum(verdict["sizes"].values()) == verdict["total"]
    assert "Failed:" not in real.scenario(key).text
