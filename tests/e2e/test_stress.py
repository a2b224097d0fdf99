"""The program ends as it would without us, at awkward moments and when things run out."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from harness import BUILD, COMMAND, LIBRARY, MIB, PROGRAMS, SIM, UNSETTLED, need
from test_stacks import PLUGINS, STRESS, check_plugin_names

PROCESSES, THREADS, LOADS = STRESS / "processes", STRESS / "threads", STRESS / "loads"
DEMO = PROGRAMS / "demo"
DEMO_PEAK = (256 + 512 + 3 * 5) * MIB
CANNOT_JUDGE = 3
SCARCE = f"{LIBRARY}:{STRESS / 'libscarcity.so'}"


def blocks(process):
    """The sizes of the allocations, if each site made one."""
    return sorted(site["total"] for site in process["sites"] if site["kind"] == "allocated")


def is_exact(profile):
    return (profile.device["peak"]["footprint"], profile.device["max"]["allocated"]) == (
        profile.book["peak"],
        profile.book["max"]["allocated"],
    )


def verdict(box, path):
    return box.command("check", path, "--max-allocated", "1TiB", "--allow", "deaths").returncode


def test_forks_while_other_threads_allocate_unwind_and_load(box):
    processes = box.run(PROCESSES, "fork_storm", **PLUGINS).report["processes"]
    [parent] = [process for process in processes if process["complete"]]
    assert len(processes) == 61 and set(check_plugin_names(parent)[0]) == {"first", "second"}
    for child in (process for process in processes if process is not parent):
        [failure] = child["failures"]
        assert child["frames"][failure["headline"]]["function"] == "fork_storm"


def test_vfork_posix_spawn_and_system(box):
    processes = box.run(PROCESSES, "spawns", DEMO=DEMO).report["processes"]
    assert all(process["complete"] for process in processes)
    peaks = sorted(process["devices"][0]["max"]["allocated"] for process in processes)
    assert peaks == [6 * MIB, DEMO_PEAK, DEMO_PEAK]


def test_exec_keeps_both_programs_apart(box):
    processes = box.run(PROCESSES, "execs", DEMO=DEMO).report["processes"]
    assert {
        p["program"]: (p["complete"], p["devices"][0]["max"]["allocated"]) for p in processes
    } == {
        "processes": (False, 2 * MIB),
        "demo": (True, DEMO_PEAK),
    }


@pytest.mark.parametrize("name", ["becomes_daemon", "no_descriptors_later"])
def test_losing_descriptors_loses_nothing(box, name):
    profile = box.profile(PROCESSES, name)
    assert blocks(profile.process) == [2 * MIB, 4 * MIB]
    assert profile.headline(profile.site(total=4 * MIB))["function"] == "allocate"
    assert "afterwards" in profile.functions(profile.site(total=4 * MIB))


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        ((PROCESSES, "no_descriptors_at_all"), {}, "Too many open files"),
        ((PROCESSES, "no_file_may_grow"), {}, "File too large"),
        ((DEMO,), {"DISK": 100}, "No space left on device"),
    ],
    ids=["descriptors", "file_limit", "disk"],
)
def test_with_nowhere_to_write_the_totals_and_one_warning_remain(box, arguments, settings, cause):
    result = box.plain(*arguments, LD_PRELOAD=SCARCE, **settings)
    totals, warning = result.stderr.splitlines()
    assert result.returncode == 0 and box.files() == [] and warning.endswith(cause)
    assert f"at most {DEMO_PEAK if settings else 4 * MIB} bytes allocated" in totals


@pytest.mark.parametrize("name", ["no_descriptors_at_all", "no_file_may_grow"])
def test_under_run_a_process_that_could_not_write_does_not_pass(box, name):
    box.command("run", "-o", "report.json", "--", "sh", "-c", f"{DEMO}; {PROCESSES} {name}")
    assert verdict(box, "report.json") == CANNOT_JUDGE


def test_a_disk_that_fills_up_leaves_no_ledger_that_passes_for_whole(box):
    result = box.plain(STRESS / "shapes_O2", "countless", LD_PRELOAD=SCARCE, DISK=MIB)
    [ledger] = box.files()
    assert result.returncode == 0 and verdict(box, ledger) != 0


@pytest.mark.parametrize("write", [1, 2])
def test_a_kill_while_the_ledger_is_made_leaves_none_or_a_readable_one(box, write):
    assert box.plain(DEMO, LD_PRELOAD=SCARCE, KILL_AT=write).returncode == -9
    statuses = [box.command("report", ledger).returncode for ledger in box.files("vramtrack.*")]
    assert statuses == [0] * (write - 1)


def test_a_file_system_with_no_hard_links(box):
    assert is_exact(box.profile(DEMO, LD_PRELOAD=SCARCE, NO_LINKS=1)) and len(box.files()) == 1


def test_a_missing_folder_is_made(box):
    assert box.preloaded(DEMO, VRAMTRACK_DIR="not/there").returncode == 0
    assert len(box.files("not/there/*.json")) == 1


@pytest.mark.parametrize("program", [DEMO, PROGRAMS / "runtime_shared"], ids=["driver", "runtime"])
def test_each_of_our_allocations_may_fail(box, tmp_path, program):
    # With no command beside it, the library leaves its ledger, and a run takes milliseconds.
    preload = f"{shutil.copy(LIBRARY, tmp_path)}:{STRESS / 'libscarcity.so'}"
    stopped = 0
    for number in range(1, 1000):
        result = box.plain(program, LD_PRELOAD=preload, FAIL_AT=number)
        assert result.returncode == 0, (number, result.stderr)
        if not result.stdout:
            break
        warnings = result.stderr.count("tracking has stopped")
        stopped += warnings
        assert warnings <= 1
        for ledger in box.files():
            if number % 8 == 0 or number < 8:
                assert verdict(box, ledger) == (CANNOT_JUDGE if warnings else 0), number
            ledger.unlink()
    assert stopped > 20 and number - stopped < 8


def test_a_thread_with_a_small_stack_makes_every_call_and_the_report(box):
    profile = box.profile(THREADS, "small_stack", VRAMTRACK_LOG="1MiB")
    assert is_exact(profile) and profile.process["failures"]


def test_short_lived_threads_leak_nothing_and_may_call_from_their_destructors(box):
    sites = box.profile(THREADS, "short_lives").sites(kind="allocated")
    assert sorted((site["total"], site["leaked"]) for site in sites) == [
        (300 * 512, 0),
        (300 * 1024, 0),
    ]


def test_cancelled_threads_leave_the_books_whole(box):
    profile = box.profile(THREADS, "cancelled")
    leaks = {site["total"]: site["leaked"] for site in profile.sites(kind="allocated")}
    assert leaks == {2 * MIB: 0, 4 * MIB: 4 * MIB} and len(profile.process["failures"]) == 1
    assert profile.device["current"]["unexplained"] == 16 * MIB


def test_a_thread_that_jumps_out_of_the_driver_is_still_followed(box):
    profile = box.profile(THREADS, "jumps_out")
    assert blocks(profile.process) == [4 * MIB] and not profile.process["failures"]


def test_threads_that_start_and_allocate_during_exit(box):
    for _ in range(5):
        assert (
            box.profile(THREADS, "busy_at_exit", **UNSETTLED).site(total=2 * MIB)["leaked"]
            == 2 * MIB
        )


@pytest.mark.parametrize("library", ["libearly.so", "libearly_static.so"])
@pytest.mark.parametrize("how", ["local", "closed", "before_our_constructor"])
def test_calls_from_a_librarys_constructor_and_destructor(box, library, how):
    if how == "before_our_constructor":
        profile = box.profile("true", LD_PRELOAD=f"{LIBRARY}:{STRESS / library}")
    else:
        profile = box.profile(LOADS, how, LIBRARY=library, **UNSETTLED)
    site = profile.site(kind="allocated")
    # This runtime has shut down by then, and refuses the free without a call that we could see.
    refused = (library, how) == ("libearly_static.so", "local")
    assert (site["total"], site["leaked"]) == (
        6 * MIB,
        6 * MIB * refused,
    ) and "bypass" not in profile.notes
    assert "on_load" in profile.functions(site) and "stack_cut" not in site


@pytest.mark.parametrize("library", ["libearly.so", "libearly_static.so"])
@pytest.mark.parametrize("how", ["deep", "apart"])
def test_a_library_that_goes_round_us_is_named_and_does_not_pass(box, library, how):
    profile = box.profile(LOADS, how, LIBRARY=library)
    assert "bypass" in profile.notes and f"were not seen: {library}." in profile.text
    assert verdict(box, profile.path) == CANNOT_JUDGE


def test_deep_binding_and_namespaces_without_cuda_are_no_blind_spot(box):
    other = PROGRAMS / "libother_preload.so"
    profile = box.profile(LOADS, "harmless", LIBRARY="libearly.so", OTHER=other, **UNSETTLED)
    assert "bypass" not in profile.notes and blocks(profile.process) == [6 * MIB]


def test_nothing_of_ours_runs_while_the_driver_starts(box):
    assert box.profile(LOADS, "only_starts").process["sites"] == []


@pytest.mark.parametrize("order", ["{ours}:{other}", "{other}:{ours}"])
@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_beside_another_allocator(box, allocator, order):
    other = need(next(Path("/usr/lib").glob(f"*/{allocator}"), None), allocator)
    preload = order.format(ours=LIBRARY, other=other)
    assert is_exact(box.profile(PROGRAMS / "runtime_static", LD_PRELOAD=preload))
    assert box.profile(PROGRAMS / "awkward", "throws", WITH_CUDA=1, LD_PRELOAD=preload).stdout


@pytest.mark.parametrize(
    ("tool", "sign"),
    [
        (["heaptrack", "--raw"], "Heaptrack finished"),
        (["gdb", "-nx", "-batch", "-ex", "run", "--args"], "exited normally"),
        (["valgrind", "--error-exitcode=9", "--undef-value-errors=yes"], "ERROR SUMMARY: 0"),
    ],
    ids=["heaptrack", "gdb", "valgrind"],
)
def test_under_another_tool(box, tool, sign):
    need(shutil.which(tool[0]), tool[0])
    profile = box.run(*tool, PROGRAMS / "runtime_static")
    assert re.search(sign, profile.stdout + profile.stderr) and is_exact(profile)
    assert all("main" in profile.functions(site) for site in profile.sites(kind="allocated"))


def test_no_memory_is_asked_for_under_the_loaders_lock(box):
    preload = f"{LIBRARY}:{STRESS / 'libwalk_watch.so'}"
    assert is_exact(box.profile(DEMO, LD_PRELOAD=preload))
    # After a tail call the caller is ctypes, so every module is searched for the runtime.
    source = "int cudaMalloc(void **, long); void *p; int take() { return cudaMalloc(&p, 512); }"
    (box.path / "tail.c").write_text(source)
    built = box.plain("cc", "-O2", "-shared", "-fPIC", "tail.c", SIM / "libcudart.so.13")
    assert built.returncode == 0, built.stderr
    script = "import ctypes; assert ctypes.CDLL('./a.out').take() == 0"
    profile = box.run(sys.executable, "-c", script, LD_PRELOAD=preload)
    assert blocks(profile.process) == [512]


def test_valgrind_runs_the_report_at_exit(box):
    need(shutil.which("valgrind"), "valgrind")
    assert is_exact(box.profile("valgrind", "-q", "--error-exitcode=9", DEMO))


def test_a_leak_checker_finds_nothing_of_ours(box):
    assert is_exact(box.profile(PROGRAMS / "sanitized", ASAN_OPTIONS="detect_leaks=1"))


def test_a_program_built_with_thread_sanitizer_sees_no_race_in_us(box):
    profile = box.profile("setarch", "-R", STRESS / "racy_if_we_are", "together")
    assert "ThreadSanitizer" not in profile.stderr
    assert sum(site["calls"] for site in profile.sites(kind="allocated")) == 4 * 300


@pytest.mark.parametrize(
    "program", [DEMO, PROGRAMS / "runtime_static", PROGRAMS / "runtime_shared"]
)
def test_preloaded_twice_and_in_two_copies(box, tmp_path, program):
    copy = shutil.copy(LIBRARY, tmp_path)
    profile = box.profile(program, LD_PRELOAD=f"{LIBRARY}:{LIBRARY}:{copy}")
    assert is_exact(profile) and "blind_spot" not in profile.notes


def test_of_two_runs_both_report_the_process(box):
    outer = box.run("sh", "-c", f'"{COMMAND}" run -o inner.json -- "{DEMO}"')
    assert box.command("report", "inner.json").stdout.count("vramtrack: demo") == 1
    assert outer.process["program"] == "demo" and is_exact(outer)


def test_the_books_hold_with_many_blocks_freed_at_random(box):
    bench, size = BUILD / "tests/bench", 200_000 * 512  # every other block is freed at the end
    current = box.run(bench / "events", "live", 200_000, LD_LIBRARY_PATH=bench / "idle").device[
        "current"
    ]
    assert (current["allocated"], current["rounding"]) == (size // 2, size // 2 + -size % (2 * MIB))


def test_a_repeated_launch_that_fails_is_recorded(box):
    profile = box.profile(THREADS, "launch_fails")
    [failure] = profile.process["failures"]
    assert (failure["api"], failure["count"]) == ("cuLaunchKernel", 2)
    assert profile.headline(failure)["function"] == "launch_fails"
