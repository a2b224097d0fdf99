"""Programs from nvcc, against the bytes that they asked for and against nvidia-smi."""

import signal

from machine import at, tolerance

from harness import GIB, MIB

SOURCE = "cases.cu"
LOCAL_BYTES = 8192


def test_every_way_to_take_memory(case):
    run = case("every_api")
    for mark, kind, size in (
        ("plain", "allocated", 100 * MIB + 1),
        ("pitched", "allocated", run["pitch"] * 4096),
        ("volume", "allocated", run["volume_pitch"] * 128 * 128),
        ("array", "allocated", 2048 * 2048 * 4),
        ("mipmap", "allocated", (4096 * 4096 + 2048 * 2048) * 4),
        ("pooled", "allocated", 24 * MIB),
        ("physical", "allocated", 32 * MIB),
        ("managed", "managed", 10 * MIB),
        ("pinned", "pinned", 14 * MIB),
        ("registered", "pinned", 6 * MIB),
    ):
        found = [(s["calls"], s["peak"], s["leaked"]) for s in run.on_line(SOURCE, mark, kind=kind)]
        assert found == [(1, size, size if mark == "plain" else 0)], mark
    assert run.holds[1].current["allocated"] == 100 * MIB + 1
    run.adds_up()


def test_case_1_a_tiny_array(case):
    run = case("tiny_array")
    site = run.site(kind="allocated")
    assert (site["at_peak"], run.place(site)) == (12, at(SOURCE, "cells"))
    assert run.process["module_loading"] == "lazy" and run.advice == run.process["failures"] == []
    run.adds_up()


def test_case_1_with_eager_loading(case):
    run = case("tiny_array", CUDA_MODULE_LOADING="EAGER")
    assert run.process["module_loading"] == "eager" and "eager_context" in run.notes
    run.adds_up()


def check_local_memory(run, mark):
    [site] = run.on_line(SOURCE, mark, kind="local_memory")
    assert LOCAL_BYTES <= site["per_thread"] <= LOCAL_BYTES + 2048
    # The context came with 1 KiB a thread.
    assert 0.75 < site["peak"] / (LOCAL_BYTES * run.device["resident_threads"]) < 1.25
    run.adds_up()
    return site


def test_case_10_one_thread_with_a_large_local_array(case):
    run = case("local_array")
    assert check_local_memory(run, "local")["kernel"] == "big_local"
    assert "local_memory" in run.advice and "every thread that can be resident" in run.text


def test_a_stack_limit(case):
    check_local_memory(case("stack_limit"), "limit")


def test_a_stack_limit_of_0_gives_back_the_contexts_own_stacks_too(case):
    run = case("stack_given_back")
    grown, shrunk, again, _ = (hold.current for hold in run.holds)
    assert (
        shrunk["context"] < grown["context"] and again["local_memory"] > grown["local_memory"] / 2
    )
    run.adds_up()


def test_case_11_a_huge_graph(case):
    run = case("huge_graph")
    sites = [
        *run.on_line(SOURCE, "instantiate", kind="graphs"),
        *run.on_line(SOURCE, "replay", kind="graphs"),
    ]
    assert sum(site["at_peak"] for site in sites) == run.device["peak"]["graphs"] > 8 * MIB
    run.adds_up()


def test_a_capture_survives_and_its_memory_is_the_graphs(case):
    run = case("captured_allocation")
    assert run.device["max"]["allocated"] == 12 + MIB
    assert run.holds[0].current["graphs"] >= 256 * MIB
    run.adds_up()


def test_case_15_a_pool_holds_twice_what_it_uses(case):
    run = case("pool_cache")
    current = run.holds[0].current
    assert (current["allocated"], current["pool_cache"]) == (
        1000 * MIB,
        run["reserved"] - 1000 * MIB,
    )
    assert run.advice == ["pool_cache"]
    run.adds_up()


def test_a_pool_is_emptied_to_make_room(case):
    run = case("pool_makes_room")
    assert run.device["peak"]["footprint"] <= run.device["total"]
    run.adds_up()


def test_case_16_managed_memory_is_apart(case):
    run = case("managed")
    assert (run.device["max"]["managed"], run.device["max"]["allocated"]) == (GIB, 0)
    assert "nvidia-smi does not count it" in run.text
    run.adds_up()


def test_case_18_an_allocation_fails_and_the_program_aborts(case):
    run = case("out_of_memory", status=-signal.SIGABRT)
    [failure] = [failure for failure in run.process["failures"] if failure["error"] == 2]
    assert run["error"] == run["last_error"] == 2
    assert (failure["bytes"], run.place(failure)) == (run["request"], at(SOURCE, "batch"))
    assert abs(failure["free"] - run["free"]) <= tolerance(run["free"])
    [model] = run.on_line(SOURCE, "model", kind="allocated")
    assert (model["at_oom"], model["leaked"]) == (500 * MIB, None)


def test_a_reset_takes_back_the_blocks_and_the_context(case):
    run = case("reset")
    assert [hold.current["allocated"] for hold in run.holds] == [200 * MIB, 50 * MIB]
    [before] = run.on_line(SOURCE, "before_reset", kind="allocated")
    assert (before["current"], before["leaked"]) == (0, 200 * MIB)
    assert run.on_line(SOURCE, "after_reset", kind="context")
    run.adds_up()


def test_eight_threads_race_for_the_context_and_allocate(case):
    run = case("threads")
    sites = run.on_line(SOURCE, "churn", kind="allocated")
    totals = [sum(site[figure] for site in sites) for figure in ("calls", "total", "leaked")]
    assert totals == [8 * 50, 8 * sum(range(51)) * MIB, 0]
    assert sum(site["calls"] for site in run.sites(kind="context")) == 1
    run.holds[0].check()  # the peak falls among calls that overlap, and is an estimate
