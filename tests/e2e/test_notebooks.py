"""`vramtrack kernel install` and %%vramtrack, in a real Jupyter kernel and in IPython."""

import html
import json
import re
import sys

import pytest

from browser import chromium, tab
from harness import COMMAND, LIBRARY, MIB, Sandbox, flat
from notebooks import install_kernel, jupyter_folders, run_notebook
from views import HOSTILE, SPELLED

FOOTPRINT = "as nvidia-smi counts"
TAKE = "driver.cuMemAlloc_v2(byref({}), c_int64({} * MIB))"
FREE = "driver.cuMemFree_v2({})"
SPIKE = f"""%%vramtrack
{TAKE.format("a", 100)}
for _ in range(3):
    {TAKE.format("b", 40)}
    scratch()
    {FREE.format("b")}
{FREE.format("a")}
{TAKE.format("a", 10)}
6 * 7"""
CELLS = {
    "start": f"""%load_ext vramtrack
import asyncio, ctypes, vramtrack
from ctypes import byref, c_int64
from simulated import MIB, driver, start
a, b, c, big = c_int64(), c_int64(), c_int64(), c_int64()
def scratch():
    {TAKE.format("c", 20)}
    {FREE.format("c")}""",
    "context": "%%vramtrack\nstart()",
    "higher": f"{TAKE.format('big', 4000)}\n{FREE.format('big')}\n{TAKE.format('big', 500)};",
    "spike": SPIKE,
    "again": SPIKE,
    "release": f"%%vramtrack\nawait asyncio.sleep(0)\n{FREE.format('big')};",
    "idle": "%%vramtrack\npass",
    "stacked": f"%%vramtrack --by kind\n%%capture\n{TAKE.format('b', 8)}\nprint('hidden')",
    "top": SPIKE.replace("%%vramtrack", "%%vramtrack --top 1"),
    "typo": "%%vramtrack --by knid\nprint('ran')",
    "raises": f"%%vramtrack\n{TAKE.format('b', 6)}\n1 / 0",
    "runs_out": f"if {TAKE.format('b', 90_000)}: raise MemoryError('no room')",
    "recovers": f"{TAKE.format('b', 90_000)}\nundefined",
    "not_the_gpu": "raise MemoryError",
    "hostile": f"""%%vramtrack
{TAKE.format("b", 64)}
for number, name in enumerate({HOSTILE!r}):
    vramtrack.block_add("<b>pool", 0, b.value + number * MIB, MIB, name)""",
    "markup": f"%%vramtrack\n'</code><img> $x$'; {TAKE.format('b', 2)}",
    "old_segment": "%%vramtrack\nvramtrack.block_add('late', 0, b.value, MIB)",
}


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("notebook"))
    result = install_kernel(box)
    assert (result.returncode, result.stderr) == (0, "")
    return box, dict(zip(CELLS, run_notebook(box, list(CELLS.values()))))


def sizes(table):
    """In MiB, by line."""
    return {row[-3]: tuple(size / MIB for size in row[:3]) for row in table}


def test_a_cell_shows_what_its_lines_took_kept_and_held_at_its_own_peak(notebook):
    _, cells = notebook
    assert cells["start"].outputs == []
    assert ("context", 300 * MIB) in [(r[3], r[1]) for r in cells["context"].table(FOOTPRINT)]
    # The run's peak came earlier and was higher, and the second time the sites are not new.
    for name, cell, start in (("spike", "In[4]", 800), ("again", "In[5]", 810)):
        assert sizes(cells[name].table(FOOTPRINT)) == {
            f"{cell}:2": (100, 0, 100),
            f"{cell}:4": (40, 0, 120),
            "In[1]:7": (20, 0, 60),
            f"{cell}:8": (0, 10, 10),
        }
        summary = f"peak {start + 160}.0 MiB (+160.0 MiB), kept +10.0 MiB, took 290.0 MiB"
        assert summary in flat(cells[name].text) and summary in cells[name].html
        assert cells[name].table(FOOTPRINT)[0][-1] == TAKE.format("a", 100)
    assert sizes(cells["release"].table(FOOTPRINT)) == {"In[3]:3": (0, -500, 0)}
    assert "took and released no GPU memory" in cells["idle"].text
    assert "GPU 0 stayed at 320.0 MiB" in cells["idle"].text


def test_a_cell_runs_as_without_the_magic(notebook):
    box, cells = notebook
    assert cells["spike"].types == ["execute_result", "display_data"]
    assert cells["spike"].text.startswith("42")
    assert (cells["raises"].status, cells["raises"].types) == ("error", ["error", "display_data"])
    assert "_notebook" not in "".join(cells["raises"].outputs[0]["traceback"])
    assert sizes(cells["raises"].table(FOOTPRINT)) == {"In[11]:2": (6, 6, 6)}
    assert [path.name for path in box.files()] == ["notebook.ipynb"]


def test_a_block_that_turns_out_to_be_a_pools_segment_counts_once(notebook):
    _, cells = notebook
    assert [row[:4] for row in cells["hostile"].table(FOOTPRINT)] == [
        (*[64 * MIB] * 3, "allocated")
    ]
    assert cells["old_segment"].table("late")[0][:3] == (MIB, MIB, MIB)
    assert "GPU 0 stayed at" in cells["old_segment"].text


def test_flags(notebook):
    _, cells = notebook
    assert cells["stacked"].printed == ""
    assert cells["stacked"].table(FOOTPRINT) == [(*[8 * MIB] * 3, "allocated", "", "", "")]
    assert cells["top"].table(FOOTPRINT)[1:] == [
        (60 * MIB, 10 * MIB, 190 * MIB, "", "", "3 more rows", "")
    ]
    assert cells["typo"].status == "error"
    assert "did you mean kind?" in cells["typo"].printed and "ran" not in cells["typo"].printed


def test_the_verdict_stands_under_the_traceback_of_a_lack_of_memory_only(notebook):
    _, cells = notebook
    assert cells["runs_out"].types == ["error", "display_data"]
    assert "87.9 GiB" in cells["runs_out"].text and "In[12]:1" in cells["runs_out"].text
    assert cells["recovers"].types == cells["not_the_gpu"].types == ["error"]


def test_names_stay_text_in_a_browser_in_both_themes(notebook):
    _, cells = notebook
    rows = cells["hostile"].table("&lt;b&gt;pool")
    names = sorted(html.unescape(row[-2]) for row in rows)
    assert all(name.startswith(spelled[:40]) for name, spelled in zip(names, sorted(SPELLED)))
    assert len(names) == len(SPELLED)
    assert "\x1b" not in cells["hostile"].text
    both = cells["hostile"].html + cells["markup"].html
    with chromium() as browser, tab(browser) as page:
        for ink in ("rgb(0, 0, 0)", "rgb(255, 255, 255)"):
            page.set_content(f'<!doctype html><body style="color:{ink}">{both}')
            assert page.locator("img, script, b b").count() == 0
            assert "</code><img> $x$" in page.inner_text("body")
            colours = (
                """all => all.map(e => getComputedStyle(e)[e.matches("text") ? "fill" : "color"])"""
            )
            assert set(page.eval_on_selector_all("td, code, th, text", colours)) == {ink}


def test_a_graphs_labels_stay_apart_where_its_tags_are_stripped(notebook):
    """JupyterLab keeps only the text of a graph in a notebook that is not trusted."""
    _, cells = notebook
    [graph] = re.findall("<svg.*?</svg>", cells["spike"].html, re.S)
    assert re.sub("<.*?>", "", graph).split()[:5] == ["960.0", "MiB", "800.0", "MiB", "0"]


def ipython(box, *cells, wrapper=()):
    code = f"for cell in {cells!r}: get_ipython().run_cell(cell, store_history=True)"
    arguments = (sys.executable, "-m", "IPython", "--colors=nocolor", "-c", code)
    return box.plain(*wrapper, *arguments, **jupyter_folders(box))


def test_without_the_preload_it_says_how_to_get_it_and_cells_run(box):
    result = ipython(box, "%load_ext vramtrack", "%%vramtrack\nprint(6 * 7)")
    assert result.stdout.split() == ["42"]
    assert result.stderr.count("-m vramtrack kernel install") == 2


def test_in_a_terminal(box):
    cells = (CELLS["start"], CELLS["idle"], CELLS["context"], SPIKE, "%unload_ext vramtrack", SPIKE)
    result = ipython(box, *cells, wrapper=(COMMAND, "run", "--"))
    assert result.stdout.startswith("This cell took and released no GPU memory.")
    assert "+100.0 MiB 100.0 MiB allocated In[4]:2" in flat(result.stdout)
    assert flat(result.stdout).count("took 290.0 MiB") == 1
    assert "`%%vramtrack` not found" in result.stderr


def test_the_kernel_keeps_the_users_settings(box):
    settings = {"VRAMTRACK_TENSORS": "all", "VRAMTRACK_DIR": "a$b", "LD_PRELOAD": "libm.so.6"}
    result = install_kernel(box, "--name", "gpu", "--prefix", "here", **settings)
    assert '"Python 3 (gpu)"' in result.stdout
    kernel = json.loads((box.path / "here/share/jupyter/kernels/gpu/kernel.json").read_text())
    assert kernel["argv"][0] == sys.executable
    assert kernel["env"] == {
        "VRAMTRACK_TENSORS": "all",
        "VRAMTRACK_DIR": f"{box.path}/a$$b",
        "LD_PRELOAD": f"{LIBRARY}:libm.so.6",
    }


def test_what_stops_an_installation_is_named(box):
    box.plain(sys.executable, "-m", "venv", "--without-pip", "bare")
    for result, message in [
        (box.command("kernel"), "vramtrack kernel install"),
        (box.command("kernel", "instal"), "did you mean install?"),
        (install_kernel(box, python="absent"), "cannot run absent"),
        (install_kernel(box, python="bare/bin/python"), "lacks ipykernel"),
        (install_kernel(box, python="bare/bin/python", PYTHONPATH=""), "lacks the package"),
        (install_kernel(box, "--name", "../up"), "only letters, digits"),
    ]:
        assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert not list(box.path.parent.rglob("kernel.json"))


def test_the_package_needs_no_ipython_and_is_the_command_too(box):
    code = "import sys, vramtrack._notebook; print([m for m in sys.modules if 'ipy' in m.lower()])"
    assert box.plain(sys.executable, "-c", code).stdout == "[]\n"
    module, path = (sys.executable, "-m", "vramtrack"), f"{COMMAND.parent}:/usr/bin:/bin"
    program = ("sh", "-c", "grep SigIgn /proc/$$/status; exit 7")
    result = box.plain(*module, "run", "--", *program, PATH=path)
    assert (result.returncode, result.stdout) == (7, box.plain(*program).stdout)
    assert "cannot find the command" in box.plain(*module, "--help", PATH="").stderr
