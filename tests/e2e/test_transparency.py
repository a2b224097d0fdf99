"""The program behaves as it would without us."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from harness import COMMAND, LIBRARY, MIB, PROGRAMS, SIM, SOURCES, UNSETTLED, environment, line_of

AWKWARD = PROGRAMS / "awkward"
STATUS = 7


@pytest.mark.parametrize(
    "arguments",
    [
        ["ls", "-a", "/usr", "."],
        [
            "bash",
            "-c",
            "echo $((6 * 7)) | cat; ls /proc/self/fd /proc/self/task | wc -l; trap; exit 3",
        ],
        [
            "bash",
            "-c",
            "env | grep -v ^LD_PRELOAD= | sort; grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status",
        ],
        [sys.executable, "-c", "import ctypes, ssl; print(hasattr(ctypes.CDLL(None), 'cuInit'))"],
        ["gcc", "-O2", "-S", "-o", "-", SOURCES / "small/without_tables.c"],
        ["git", "hash-object", SOURCES / "check.h"],
        [AWKWARD, "throws"],
    ],
    ids=lambda arguments: os.path.basename(arguments[0]),
)
def test_programs_without_cuda_behave_the_same_and_leave_no_file(box, arguments):
    plain, preloaded = box.plain(*arguments), box.preloaded(*arguments)
    assert plain.stdout
    assert (preloaded.returncode, preloaded.stdout, preloaded.stderr) == (
        plain.returncode,
        plain.stdout,
        plain.stderr,
    )
    assert box.files() == []


@pytest.mark.parametrize("order", ["{ours}:{other}", "{other}:{ours}"])
def test_a_second_preload_that_uses_rtld_next(box, order):
    preload = order.format(ours=LIBRARY, other=PROGRAMS / "libother_preload.so")
    assert box.plain(AWKWARD, "throws", LD_PRELOAD=preload).stdout == "wrapped:\ncaught\n"
    assert box.files() == []
    linked = box.profile(PROGRAMS / "demo", LD_PRELOAD=preload)
    assert linked.stdout.count("other tool") == 7
    assert linked.device["peak"]["footprint"] == linked.book["peak"]
    wrapped = box.profile(PROGRAMS / "runtime_shared", LD_PRELOAD=preload)
    assert wrapped.stdout.count("other tool's cudaMalloc") == 3
    assert wrapped.site(api="cudaMalloc", kind="allocated")["total"] == 3 * MIB
    # The runtime's look-ups go past that tool, with us as without us.
    looked_up = box.profile(PROGRAMS / "runtime_static", LD_PRELOAD=preload)
    assert (
        looked_up.stdout == "" and looked_up.device["peak"]["footprint"] == looked_up.book["peak"]
    )


def test_the_library_needs_only_libc_and_exports_only_what_it_must(box):
    needed = re.findall(r"NEEDED.*\[(.*)\]", box.plain("readelf", "-d", LIBRARY).stdout)
    assert needed == ["libc.so.6"]
    names = [
        line.split()[-1]
        for line in box.plain("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()
    ]
    others = {name for name in names if not name.startswith(("cu", "_ZN", "ggml_", "TFE_"))}
    assert others == {
        "dlsym",
        "getenv",
        *("wait", "waitpid", "wait3", "wait4", "waitid", "kill"),
        "vramtrack_api_1",
        "vramtrack_notebook_1",
        "InitializeInjectionNvtx2",
        "__asan_default_options",
    }


def test_exceptions_work_after_libunwind_is_loaded(box):
    assert box.profile(AWKWARD, "throws", WITH_CUDA=1).stdout == "caught\n"


def test_a_free_in_a_static_destructor_is_no_leak(box):
    sites = box.profile(AWKWARD, "static_destructor", status=STATUS, **UNSETTLED).sites(
        kind="allocated"
    )
    assert [(site["total"], site["leaked"]) for site in sites] == [(8 * MIB, 0), (4 * MIB, 0)]


@pytest.mark.parametrize(
    "name",
    [
        "change_folder",
        "close_stderr",
        "ignore_children",
        "watch_children",
        "exit_from_thread",
        "exit_while_busy",
        "small_file_limit",
    ],
)
def test_the_report_comes_and_the_status_stays(box, name):
    settings = UNSETTLED if name == "exit_while_busy" else {}
    profile = box.profile(AWKWARD, name, status=STATUS, **settings)
    assert profile.process["complete"] and profile.site(total=8 * MIB)["leaked"] == 8 * MIB
    assert ("Full report" in profile.text) == (name != "close_stderr")


def test_a_file_in_the_place_of_stderr_is_not_written_to(box):
    box.profile(AWKWARD, "reuse_stderr", status=STATUS)
    assert (box.path / "data").read_bytes() == b""


def test_a_broken_pipe_on_stderr_kills_nobody(box):
    env = environment(LD_PRELOAD=LIBRARY, VRAMTRACK_LOG="1MiB")
    reader, writer = os.pipe()
    os.close(reader)
    status = subprocess.call([AWKWARD, "broken_stderr"], cwd=box.path, env=env, stderr=writer)
    os.close(writer)
    assert status == STATUS and len(box.files("*.json")) == len(box.files()) == 1


def test_our_thread_does_not_keep_the_process_alive(box):
    assert box.profile(AWKWARD, "end_main_thread", VRAMTRACK_SIGNAL="USR1").process["complete"]


def test_errno_and_dlerror_are_kept(box):
    assert box.profile(AWKWARD, "keeps_errors").site(kind="allocated")["total"] == MIB


def test_libunwinds_pipe_does_not_corrupt_files_that_take_its_descriptors(box):
    profile = box.profile(AWKWARD, "reuses_descriptors")
    assert {path.read_bytes() for path in box.files("file*")} == {b"abcdef"}
    assert "allocate" in profile.functions(profile.site(total=2 * MIB))


def test_a_library_loaded_where_a_closed_one_was(box):
    profile = box.profile(
        AWKWARD,
        "replaces_library",
        FIRST=PROGRAMS / "libfirst_plugin.so",
        SECOND=PROGRAMS / "libsecond_plugin.so",
    )
    for name, size in (("first", 2 * MIB), ("second", 4 * MIB)):
        functions = profile.functions(profile.site(total=size))
        assert functions[1:4] == [name, "plugin_allocate", "plugin"] and "main" in functions


def test_forked_children_keep_books_of_their_own(box):
    profile = box.run(AWKWARD, "forks")
    parent, child = sorted(profile.report["processes"], key=lambda process: process["start_ms"])
    assert parent["complete"] and not parent["failures"]
    assert not child["sites"] and [failure["api"] for failure in child["failures"]] == ["cuInit"]


def test_address_sanitizer_starts_behind_us(box):
    profile = box.profile(PROGRAMS / "sanitized", ASAN_OPTIONS="detect_leaks=0")
    assert profile.device["peak"]["footprint"] == profile.book["peak"]


def test_a_kill_leaves_a_private_ledger_that_report_reads(box):
    assert box.preloaded(AWKWARD, "killed").returncode == -signal.SIGKILL
    [ledger] = box.files()
    assert ledger.suffix == ".ledger" and ledger.stat().st_mode & 0o777 == 0o600
    text = box.command("report", ledger, "--stacks").stdout
    assert f"killed  awkward.cpp:{line_of(SOURCES / 'awkward.cpp', 'killed')}" in text
    assert "leaks are unknown" in text


def test_without_the_command_the_totals_and_the_ledger_remain(box, tmp_path):
    result = box.plain(PROGRAMS / "demo", LD_PRELOAD=shutil.copy(LIBRARY, tmp_path))
    [ledger] = box.files()
    assert result.returncode == 0 and "GPU 0: peak 1086 MiB" in result.stderr
    assert f"vramtrack report {ledger}" in result.stderr


def test_a_folder_that_cannot_be_written_loses_nothing(box, tmp_path):
    result = box.preloaded(PROGRAMS / "demo", VRAMTRACK_DIR="/proc/nowhere", TMPDIR=tmp_path)
    assert (
        result.returncode == 0
        and "/proc/nowhere" in result.stderr
        and "peak 1086 MiB" in result.stderr
    )
    [ledger] = tmp_path.glob("*.ledger")
    assert "peak 1086 MiB" in box.command("report", ledger).stdout


def test_a_report_never_overwrites_another(box):
    script = f'echo old > vramtrack.demo.$$.json; exec "{PROGRAMS}/demo"'
    assert box.preloaded("sh", "-c", script).returncode == 0
    new, old = box.files()
    assert new.name.endswith(".1.json") and old.read_text() == "old\n"


def test_a_bad_variable_gets_one_warning_and_the_default(box):
    profile = box.profile(PROGRAMS / "demo", VRAMTRACK_LOG="lots")
    assert profile.stderr.count("ignoring VRAMTRACK_LOG=lots") == 1


def test_no_product_code_knows_of_the_simulator():
    assert (SIM / "libcuda.so.1").read_bytes().count(b"SIM_")
    for product in (LIBRARY, COMMAND):
        assert not re.search(rb"\bSIM_|\bsim_", product.read_bytes())
