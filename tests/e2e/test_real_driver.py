"""NVIDIA's own driver, runtime and cuBLAS, with no device: all they do up to a failed cuInit."""

import json
import re
import sys

import pytest

from harness import BUILD, LIBRARY, ROOT, SCENARIOS, line_of
from hook_table import driver_hooks

NVCC = ROOT / "tests/gpu/programs"
NO_DEVICE = 100
NEWER_THAN_THE_DRIVER = {"cuGraphAddNode_v3"}


@pytest.fixture
def nvidia(toolkit, real_driver):
    return {**real_driver, "LD_LIBRARY_PATH": f"{real_driver['LD_LIBRARY_PATH']}:{toolkit}/lib64"}


@pytest.fixture
def hooks():
    return {s: base for s, base in driver_hooks().items() if s not in NEWER_THAN_THE_DRIVER}


@pytest.mark.parametrize(
    ("program", "source", "entry", "printed"),
    [
        ("call_static", "first_call.cu", "cudaMalloc", "cudaMalloc: cudaErrorNoDevice"),
        ("call_shared", "first_call.cu", "cudaMalloc", "cudaMalloc: cudaErrorNoDevice"),
        ("blas", "first_blas.c", "cublasCreate", "cublasCreate: CUBLAS_STATUS_NOT_INITIALIZED"),
    ],
)
def test_the_failed_start_is_charged_to_the_users_line(
    box, nvidia, program, source, entry, printed
):
    program = BUILD / f"tests/gpu/first_{program}"
    plain = box.plain(program, **nvidia)
    profile = box.profile(program, status=7, **nvidia)
    assert (plain.returncode, plain.stdout) == (7, profile.stdout) and printed in plain.stdout

    [failure] = [f for f in profile.process["failures"] if f["api"] == "cuInit"]
    line = line_of(NVCC / source, "first")
    assert (failure["error"], failure["count"], failure["entry"]) == (NO_DEVICE, 1, entry)
    assert profile.place(failure) == (source, line)
    assert profile.headline(failure)["function"] == "first_call"
    assert "main" in profile.functions(failure)
    assert f"first_call > {entry} ({source}:{line})" in profile.text
    assert profile.process["sites"] == [] and "blind_spot" not in profile.notes


def test_each_library_reaches_the_hooks_by_its_own_route(box, nvidia):
    code = """if True:
        import ctypes
        out = ctypes.byref(ctypes.c_void_p())
        print(ctypes.CDLL("libcufft.so").cufftPlan1d(out, 1024, 0x29, 1))
        print(ctypes.CDLL("libcusolver.so").cusolverDnCreate(out))
        print(ctypes.CDLL("libnccl.so").ncclCommInitAll(out, 1, None))
    """
    plain = box.plain(sys.executable, "-c", code, NCCL_SOCKET_IFNAME="lo", **nvidia)
    profile = box.profile(sys.executable, "-c", code, NCCL_SOCKET_IFNAME="lo", **nvidia)
    assert profile.stdout == plain.stdout and profile.notes == []
    assert {(f["owner"], f["entry"], f["error"]) for f in profile.process["failures"]} == {
        ("cuFFT", "cufftPlan1d", NO_DEVICE),
        ("cuSOLVER", "cusolverDnCreate", NO_DEVICE),
        ("NCCL", "ncclCommInitAll", NO_DEVICE),
    }


def test_every_look_up_gives_the_hook_of_the_drivers_own_answer(box, real_driver, hooks):
    script = (sys.executable, SCENARIOS / "lookups.py", *sorted(set(hooks.values())), "cuNothing")
    plain = json.loads(box.plain(*script, **real_driver).stdout)
    hooked = json.loads(box.preloaded(*script, **real_driver).stdout)
    assert hooked == {
        question: [result, status, library and "libvramtrack", symbol]
        for question, (result, status, library, symbol) in plain.items()
    }
    assert {symbol for *_, symbol in plain.values()} == {*hooks, None}
    assert plain["cuGetProcAddress_v2 cuCtxCreate 13000 0"] == [0, 0, "libcuda", "cuCtxCreate_v4"]
    assert plain["cuGetProcAddress cuLaunchKernel 11030 2"][3] == "cuLaunchKernel_ptsz"


def test_every_variant_that_the_driver_exports_has_a_hook(box, real_driver, hooks):
    def exports(library):
        return box.plain("nm", "-D", "--defined-only", "-j", library).stdout.split()

    driver = exports(f"{real_driver['LD_LIBRARY_PATH']}/libcuda.so.1")
    bases = set(hooks.values())
    variants = {s for s in driver if re.sub(r"(_v\d+)?(_pt(sz|ds))?$", "", s, count=1) in bases}
    assert variants == set(hooks)
    assert variants | NEWER_THAN_THE_DRIVER == {
        s for s in exports(LIBRARY) if re.match("cu[A-Z]", s)
    }


def test_each_hook_gives_the_drivers_own_error_before_a_start(box, real_driver, hooks):
    """With null for every argument: a hook must not read what the driver would not."""
    code = """if True:
        import ctypes, sys
        cuda = ctypes.CDLL("libcuda.so.1")
        for name in sys.argv[1:]:
            print(name, cuda[name](*[None] * 16), flush=True)
    """
    script = (sys.executable, "-c", code, *sorted(s for s in hooks if "ProcAddress" not in s))
    plain = box.plain(*script, **real_driver)
    assert plain.returncode == 0 and "cuMemAlloc_v2 3\n" in plain.stdout
    assert box.profile(*script, **real_driver).stdout == plain.stdout


@pytest.mark.parametrize(
    "command", ["cases_static every_api", "cases_shared reset", "solver", "plans", "communicators"]
)
def test_the_gpu_suites_programs_load_and_fail_at_their_first_call(box, nvidia, command):
    program, *arguments = command.split()
    profile = box.profile(BUILD / "tests/gpu" / program, *arguments, status=9, **nvidia)
    assert f"gave error {NO_DEVICE}" in profile.stderr and profile.notes == []
    assert {(f["api"], f["error"]) for f in profile.process["failures"]} >= {("cuInit", NO_DEVICE)}
