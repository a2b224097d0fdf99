"""The product builds from its own small headers: here they are held against NVIDIA's."""

import re

import pytest

from harness import ROOT
from hook_table import nvidia_headers

OURS = ROOT / "include/vramtrack"
NVIDIA = """
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cudaGLTypedefs.h>
#include <cudaEGLTypedefs.h>
#include <cuda_runtime_api.h>
#include <nvml.h>
"""
SAME = "#define SAME(a, b, what) _Static_assert(__builtin_types_compatible_p(a, b), what);\n"
# The little that NVIDIA's headers need of Khronos's, as their specifications have it.
KHRONOS = {
    "GL/gl.h": "typedef unsigned GLuint, GLenum;",
    "EGL/egl.h": "typedef int EGLint;",
    "EGL/eglext.h": "typedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR;",
}


@pytest.fixture
def cc(box):
    """Compiles C with NVIDIA's headers in reach, and gives what the program prints."""
    for name, text in KHRONOS.items():
        (box.path / name).parent.mkdir(exist_ok=True)
        (box.path / name).write_text(text)
    folders = (ROOT / "include", ROOT / "interpose", ROOT / "tools", nvidia_headers(), box.path)

    def run(source):
        (box.path / "abi.c").write_text(source)
        built = box.plain("cc", "-w", *(f"-I{folder}" for folder in folders), "abi.c", "-o", "abi")
        assert built.returncode == 0, built.stderr
        return box.plain("./abi").stdout.splitlines()

    return run


def code_of(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


def facts_in(header):
    """An expression for each constant, type and member that a header declares."""
    text = code_of(header)
    for body in re.findall(r"enum \{(.*?)\}", text, re.S):
        yield from (name for name in re.findall(r"(\w+) =", body) if not name.startswith("VT_"))
    for names in re.findall(r"^typedef ([^{(;]*);", text, re.M):
        if not re.match(r"void \w", names):  # those are only passed on
            yield from (f"sizeof({name})" for name in re.findall(r"(\w+)(?:,|$)", names))
    for tag, body, name in re.findall(r"struct (\w*) ?\{(.*?)\} ?(\w*);", text, re.S):
        struct = name or f"struct {tag}"
        yield f"sizeof({struct})"
        yield f"_Alignof({struct})"
        for member in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body):
            if member != "rest":
                yield f"offsetof({struct}, {member})"
                yield f"sizeof((({struct} *)0)->{member})"


def printer(pairs):
    lines = "".join(f'printf("{label} %lld\\n", (long long)({value}));\n' for label, value in pairs)
    return f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}\n"


def test_every_layout_and_constant_is_nvidias(cc):
    facts = [*facts_in(OURS / "cuda_abi.h"), *facts_in(OURS / "nvml_abi.h"), "CU_STREAM_PER_THREAD"]
    assert {"offsetof(CUlaunchConfig, hStream)", "sizeof(CUkernel)", "NVML_SUCCESS"} < set(facts)
    same = [(fact, fact) for fact in facts]
    ours = '#include "vramtrack/cuda_abi.h"\n#include "vramtrack/nvml_abi.h"\n'
    assert cc(ours + printer([*same, ("none", "VT_NVML_NOT_AVAILABLE")])) == cc(
        NVIDIA + printer([*same, ("none", "NVML_VALUE_NOT_AVAILABLE")])
    )


def test_every_hook_and_query_has_nvidias_type(cc):
    queries = re.search(
        r"#define VT_QUERIES.*?[^\\]\n", code_of(ROOT / "interpose/base/driver.h"), re.S
    )
    cc(
        NVIDIA
        + SAME
        + queries[0]
        + """
#include "route/hook_list.h"
#define QUERY(symbol, type, parameters) \\
    SAME(CUresult (*)parameters, PFN_##type, #symbol) SAME(__typeof__(&symbol), PFN_##type, #symbol)
#define DRIVER(symbol, base, version, parameters, ...) QUERY(symbol, base##_##version, parameters)
#define RUNTIME(symbol, base, version, parameters, ...) \\
    SAME(cudaError_t (*)parameters, __typeof__(&base), #symbol)
VT_QUERIES(QUERY)
VT_DRIVER_HOOKS(DRIVER)
VT_LOOKUP_HOOKS(DRIVER)
VT_RUNTIME_HOOKS(RUNTIME)
int main(void) {}
"""
    )


def test_the_commands_own_calls_have_nvidias_types(cc):
    """`doctor` and `gpus` name each call's parameters where they make it."""
    text = "".join(code_of(path) for path in sorted((ROOT / "tools/gpu").glob("*.c")))
    calls = re.findall(
        r'\b(?:VT_CU\(\S+,|CU\(|NVML\()\s*"?((?:cu|nvml)\w+)"?,\s*(\([^()]*\))', text
    )
    lists = re.findall(r'"(nvmlDeviceGet\w+Processes\w*)"', code_of(OURS / "nvml_abi.h"))
    calls += [(name, "(nvmlDevice_t, unsigned *, nvmlProcessInfo_v2_t *)") for name in lists]
    assert {"cuLaunchKernel", "cuMemCreate", "nvmlDeviceGetUUID"} < {name for name, _ in calls}
    checks = "".join(
        f"SAME({'CUresult' if name.startswith('cu') else 'nvmlReturn_t'} (*){parameters}, "
        f'__typeof__(&{name}), "{name}")\n'
        for name, parameters in calls
    )
    cc(f"#define NVML_NO_UNVERSIONED_FUNC_DEFS\n{NVIDIA}{SAME}{checks}int main(void) {{}}\n")
