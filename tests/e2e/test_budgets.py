"""The budgets on managed memory, pinned memory, growth and pools, and figures that are bounds."""

import pytest

from harness import MIB, flat
from jobs import STEPS, edit, judged, record


def steps(box, *words):
    return record(box, "run.json", STEPS, *words)


@pytest.mark.parametrize(("flag", "size"), [("--max-managed", 70), ("--max-pinned", 20)])
def test_a_kind_beside_the_footprint(box, flag, size):
    run = steps(box, "take=100", "managed=30", "managed=40", "pinned=20", "pinned=8", "release")
    assert judged(box, run, flag, size * MIB)[0] == 0
    status, verdict = judged(box, run, flag, size * MIB - 1)
    assert (status, sum(s["value"] for s in verdict["checks"][0]["sites"])) == (1, size * MIB)
    assert judged(box, steps(box, "take=100"), flag, 0)[0] == 0


def test_managed_memory_of_two_gpus_is_one_processs(box):
    both = ("managed=30", "gpu=1", "managed=40")
    assert judged(box, steps(box, *both), "--max-managed", "69M")[0] == 1
    run = steps(box, *both, "release")
    assert [judged(box, run, "--max-managed", f"{n}M")[0] for n in (39, 69, 70)] == [1, 3, 0]


@pytest.mark.parametrize(
    ("at_most", "limit", "status"),
    [(None, 399, 1), (None, 9999, 3), (600, 399, 1), (600, 599, 3), (600, 600, 0)],
)
def test_a_bound_counts_where_it_settles_the_question(box, at_most, limit, status):
    run = steps(box, "take=100")
    bound = {"peak_is_bound": True, "at_most": at_most and at_most * MIB}
    edit(box, run, lambda process: process["devices"][0].update(bound))
    result = box.command("check", run, "--max-footprint", limit * MIB, "--max-allocated", "100M")
    assert result.returncode == status and "footprint at least 400.0 MiB" in flat(result.stdout)
    assert ("readings of NVML were missed" in flat(result.stdout)) == (status == 3)
    assert judged(box, run, "--baseline", run, "--compare", "footprint")[0] == 3


def test_growth_is_gated_though_all_is_freed_at_exit(box):
    run = steps(box, "take=400", "serve=1", "release")
    status, verdict = judged(box, run, "--max-growth", "50M", "--max-leaked", 0)
    leaked, growth = verdict["checks"]
    assert (status, leaked["result"]) == (1, "pass")
    assert 60 * MIB < growth["value"] <= 120 * MIB
    assert ["remember_request" in site["where"] for site in growth["sites"]] == [True]
    assert judged(box, run, "--max-growth", "120M")[0] == 0
    assert judged(box, steps(box, "take=400", "serve=0"), "--max-growth", 0)[0] == 0


def test_growth_needs_no_normal_exit(box):
    run = steps(box, "serve=1", "signal=15")
    assert judged(box, run, "--max-growth", "50M", "--allow", "deaths")[0] == 1


def test_unknown_growth_is_no_pass(box):
    run = steps(box, "serve=0")
    edit(box, run, lambda process: process.pop("growth_known"))
    status, verdict = judged(box, run, "--max-growth", "1T")
    assert status == 3 and "was not watched" in verdict["checks"][0]["reason"]


def test_suppressions_are_left_out_and_counted(box):
    run = steps(box, "take=400", "serve=1")
    (box.path / "known").write_bytes(b"\xef\xbb\xbf# accepted\r\nleak:remember_*\r\n")
    budgets = ("--max-growth", 0, "--max-leaked", "400M")
    assert judged(box, run, *budgets)[0] == 1
    result = box.command("check", run, *budgets, "--suppress", "known")
    assert result.returncode == 0 and "Suppressed: 1 site" in result.stdout
    assert judged(box, run, "--max-allocated", "500M", "--suppress", "known")[0] == 1
    _, verdict = judged(box, run, "--baseline", run, "--compare=leaked", "--suppress=known")
    assert verdict["checks"][0]["limit"] == 400 * MIB
    for flags in (["--suppress", "absent"], ["--suppress", "known", "-o", "known"]):
        assert box.command("check", run, *budgets, *flags).returncode == 2


def test_a_pool_is_no_leak_and_its_unseen_blocks_are_no_pass(box):
    def two_pools(process):
        [site] = (site for site in process["sites"] if site["kind"] == "allocated")
        site["pool"] = "jax"
        process["devices"][0]["max"]["tensors"] = 10 * MIB
        process["devices"][0]["allocators"] = [{"name": "cupy", "peak": 10 * MIB}]

    run = steps(box, "take=100")
    edit(box, run, two_pools)
    assert judged(box, run, "--max-leaked", 0)[0] == 0
    assert [judged(box, run, "--max-tensors", f"{n}M")[0] for n in (9, 109, 110)] == [1, 3, 0]
