"""Python's frames in our stacks, against Python's own view of them."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import DEPS, MIB, ROOT, SCENARIOS, SIM, line_of, need

PYTHONS = {f"3.{minor}": DEPS / f"python-3.{minor}/bin/python" for minor in range(9, 16)}
PYTHONS["system"] = Path("/usr/bin/python3")  # stripped, where it is Debian's


@pytest.fixture(params=PYTHONS)
def python(request):
    return need(PYTHONS[request.param], f"Python {request.param}")


def frames_of(profile, site):
    return [profile.process["frames"][index] for index in site["stack"]]


def python_stack(profile, site):
    frames = [frame for frame in frames_of(profile, site) if frame.get("python")]
    return tuple((f["function"], Path(f["file"]).name, f["line"]) for f in frames)


def test_every_stack_is_the_one_python_sees(box, python):
    profile = box.scenario("frames.every_frame", python)
    expected = Counter(
        tuple(map(tuple, json.loads(stack))) for stack, _ in json.loads(profile.stdout)
    )
    found = Counter()
    for site in profile.sites(kind="allocated"):
        found[python_stack(profile, site)] += site["calls"]
    assert not found - expected and not expected - found
    assert max(map(len, found)) > 1000
    assert ("模型", "训练.py", 1) in {stack[1] for stack in found}
    assert profile.notes == []


def test_python_and_native_frames_are_in_call_order(box, python):
    profile = box.scenario("frames.through_c", python)
    frames = frames_of(profile, profile.site(kind="allocated"))
    names = [f["function"] if f.get("python") else f["module"].split(".")[0] for f in frames]
    names = [n for n, frame in zip(names, frames) if frame.get("python") or n in ("libc", "libffi")]
    runs = " ".join(n for i, n in enumerate(names) if n != names[i - 1] or n == "_down")
    assert (
        runs
        == "libffi take _down _down key compare libffi libc libffi through_c main <module> libc"
    )


def test_a_loop_stays_one_site_while_python_specializes_it(box, python):
    profile = box.scenario("frames.one_line", python)
    assert [site["calls"] for site in profile.sites(kind="allocated")] == [300, 300]


def test_frames_past_the_limit_are_cut_and_marked(box, python):
    profile = box.scenario("frames.too_deep", python)
    site = profile.site(kind="allocated")
    assert site["stack_cut"] and profile.headline(site)["function"] == "take"
    assert [frame[0] for frame in python_stack(profile, site)] == ["take"] + ["_down"] * 1023


def test_shutdown_with_daemon_threads(box, python):
    profile = box.scenario("frames.shutdown", python, MALLOC_PERTURB_=165)
    assert profile.process["complete"]
    assert "at_exit" in profile.functions(profile.site(kind="allocated", total=5 * MIB))
    finalizer = profile.site(kind="allocated", total=3 * MIB)
    assert profile.place(finalizer) == ("frames.py", line_of(SCENARIOS / "frames.py", "finalizer"))
    assert profile.process["failures"]
    for failure in profile.process["failures"]:
        names = [frame[0] for frame in python_stack(profile, failure)]
        assert names in ([], ["spin"] * 901 + ["run", "_bootstrap_inner", "_bootstrap"])


def test_a_free_threaded_python_gets_native_stacks_and_a_note(box):
    python = need(DEPS / "python-free/bin/python", "free-threaded Python")
    profile = box.scenario("frames.through_c", python)
    site = profile.site(kind="allocated", total=512)
    assert python_stack(profile, site) == () and "ffi_call" in profile.functions(site)
    assert profile.notes == ["python_unknown"]
    assert "Python 3.14 (free-threaded) cannot be read, so stacks are native only" in profile.text
    assert box.scenario("frames.shutdown", python).process["complete"]


def test_an_unknown_python_gets_native_stacks_and_a_note(box):
    (box.path / "future.c").write_text("const unsigned long Py_Version = 0x036300f0;")
    (box.path / "main.c").write_text(
        "void *PyGILState_GetThisThreadState(void) { __builtin_trap(); }"
        "int cudaMalloc(void **, unsigned long);"
        "int main(void) { void *block; return cudaMalloc(&block, 512); }"
    )
    runtime = SIM / "libcudart.so.13"
    assert box.plain("cc", "-rdynamic", "future.c", "main.c", runtime).returncode == 0
    profile = box.run("./a.out")
    assert "main" in profile.functions(profile.site(kind="allocated"))
    assert "The frames of Python 3.99 cannot be read" in profile.text


@pytest.mark.parametrize("version", ["3.9", "3.12"])
def test_an_embedded_python_that_is_started_twice(box, version):
    home = DEPS / f"python-{version}"
    library = need(home / f"lib/libpython{version}.so", f"Python {version}")
    source = ROOT / "tests/inside/embeds.c"
    assert box.plain("cc", "-g", source, SIM / "libcudart.so.13", "-ldl").returncode == 0
    scripts = ("def one(): take(3)\none()", "def two(): take(4)\ntwo()")
    profile = box.run("./a.out", library, *scripts, PYTHONHOME=home)
    ours = ("take", "one", "two", "<module>", "main")
    assert {
        site["total"]: [name for name in profile.functions(site) if name in ours]
        for site in profile.sites(kind="allocated")
    } == {
        1: ["main"],
        2: ["main"],
        3: ["take", "one", "<module>", "main"],
        4: ["take", "two", "<module>", "main"],
    }


def write(box, files):
    for name, text in files.items():
        (box.path / name).parent.mkdir(parents=True, exist_ok=True)
        (box.path / name).write_text(text)
    return {"PYTHONPATH": box.path / "site-packages"}


RUNTIME = {
    "site-packages/torch/__init__.py": """import ctypes
_runtime = ctypes.CDLL("libcudart.so.13")
def mem_get_info():
    _runtime.cudaMemGetInfo(ctypes.byref(ctypes.c_size_t()), ctypes.byref(ctypes.c_size_t()))
def empty(size):
    _runtime.cudaMalloc(ctypes.byref(ctypes.c_size_t()), ctypes.c_size_t(size))
"""
}


def test_case_9_a_query_during_an_import_makes_a_context(box, python):
    files = {
        "site-packages/zoo/__init__.py": "from . import loss",
        "site-packages/zoo/loss.py": "import torch\n\nFREE = torch.mem_get_info()",
        "train.py": "import sys\nimport zoo\n",
    }
    profile = box.run(python, "train.py", **write(box, RUNTIME | files), SIM_CONTEXT=426 * MIB)
    site = profile.site(kind="context")
    assert (site["at_peak"], site["used"]) == (426 * MIB, False)
    assert python_stack(profile, site) == (
        ("mem_get_info", "__init__.py", 4),
        ("<module>", "loss.py", 3),
        ("<module>", "__init__.py", 1),
        ("<module>", "train.py", 2),
    )
    assert "cudaMemGetInfo" in profile.functions(site)
    assert "426.0 MiB 100% context PyTorch <module> > import zoo train.py:2" in profile.text
    assert "Nothing was allocated or launched in 1 context" in profile.text


COMPILED = f"torchinductor_ann/ab/{'c' * 52}.py"
SERVER = {
    "site-packages/server/__init__.py": "import torch\ndef main():\n    torch.empty(512)",
    "site-packages/server/__main__.py": "import server\nserver.main()",
    "bin/server": "import sys\nfrom server import main\nsys.exit(main())",
    "use.py": "import server\nserver.main()",
    "compiled.py": f"import runpy\nrunpy.run_path('./{COMPILED}')['call']()",
    COMPILED: "import torch\ndef call(): torch.empty(512)",
    "训练 é.py": "import torch\ndef größe():\n    torch.empty(512)\ngröße()",
}


@pytest.mark.parametrize(
    ("arguments", "row"),
    [
        (["use.py"], "<module> > main use.py:2"),
        (["bin/server"], "main > empty server/__init__.py:3"),
        (["-m", "server"], "main > empty server/__init__.py:3"),
        (["-c", "import server; server.main()"], "<module> > main <string>:1"),
        (["compiled.py"], "<module> > torch.compile compiled.py:2"),
        (["训练 é.py"], "größe > empty 训练 é.py:3"),
    ],
)
def test_the_headline_is_the_users_line_or_else_the_installed_programs(box, arguments, row):
    profile = box.run(sys.executable, *arguments, **write(box, RUNTIME | SERVER))
    assert f"allocated PyTorch {row}" in profile.text


def test_a_path_that_is_not_utf_8_gives_a_valid_report(box):
    code = r"compile('torch.empty(512)', '', 'exec').replace(co_filename='a\udcff\ud800\x1b.py')"
    script = f"import torch; exec({code})"
    profile = box.run(sys.executable, "-c", script, **write(box, RUNTIME))
    name, line = profile.place(profile.site(kind="allocated"))
    assert (name[0], name[-4:], line) == ("a", "\x1b.py", 1) and "\x1b" not in profile.stderr


@pytest.mark.parametrize(
    ("name", "count", "sites", "last"),
    [
        ("f'<rule {i}>'", 3000, 101, "<rule *>"),
        ("f'made/tmp{i * 7919:x}0.py'", 3000, 101, "*.py"),
        ("''.join('abcdefghij'[int(digit)] for digit in str(i))", 9000, 8192, "<too many names>"),
        ("f'ipykernel_7/{i}.py'.join(['cells/', ''])", 300, 300, "299.py"),
    ],
)
def test_generated_file_names_do_not_make_sites_without_end(box, name, count, sites, last):
    script = f"""
import simulated
simulated.start()
for i in range({count}):
    exec(compile("simulated.allocate(512)", {name}, "exec"))
"""
    profile = box.run(sys.executable, "-c", script)
    found = profile.sites(kind="allocated")
    assert sum(site["total"] for site in found) == count * 512
    assert sites - 20 < len(found) <= sites
    assert last in [file for _, file, _ in python_stack(profile, found[-1])]


def test_frames_stay_right_when_another_tool_takes_over_the_destructor_of_code(box):
    script = """
import ctypes, simulated, types
destructor = ctypes.c_void_p.from_address(id(types.CodeType) + 48)
original = destructor.value
simulated.start()
assert destructor.value != original
destructor.value = original
template = compile("simulated.allocate(512)", "made.py", "exec")
for line in range(1, 31):
    exec(template.replace(co_firstlineno=line))
"""
    profile = box.run(sys.executable, "-c", script)
    stacks = [python_stack(profile, site) for site in profile.sites(kind="allocated")]
    assert [stack[-2] for stack in stacks] == [("<module>", "made.py", n) for n in range(1, 31)]
