"""`report --symbols` names a stripped program's frames when the program is gone."""

import json
import shutil

import pytest

from jobs import judged, record
from rows import built, rows_in, shown


def stripped_run(box, *flags, source="classes.cpp", **settings):
    """Leaves whole.json, stripped.json, and the unstripped program in kept/."""
    program = built(box, source, "-O2", *flags)
    record(box, "whole.json", program, **settings)
    (box.path / "kept/deep").mkdir(parents=True)
    shutil.copy(program, box.path / "kept/deep/app")
    box.plain("strip", program)
    record(box, "stripped.json", program, **settings)
    program.rename(box.path / "bare")
    assert "app+0x" in shown(box, "stripped.json")


def without_pid(text):
    return [line for line in text.splitlines() if "pid" not in line]


@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
@pytest.mark.parametrize("form", ["copy", "debug_file"])
def test_it_reads_as_if_it_had_had_symbols(box, form, flags):
    stripped_run(box, *flags)
    if form == "debug_file":
        box.plain("objcopy", "--only-keep-debug", "kept/deep/app", "kept/any name")
        shutil.copy(box.path / "bare", box.path / "kept/deep/app")
    (box.path / "kept/notes.txt").write_text("no ELF file")
    (box.path / "kept/loop").symlink_to(".")
    for view in ((), ("--stacks",)):
        named = shown(box, "stripped.json", "--symbols", "kept", *view)
        assert without_pid(named) == without_pid(shown(box, "whole.json", *view))
    assert len(rows_in(named)) == 3

    shown(box, "stripped.json", "--symbols", "kept", "-o", "named.json")
    text = (box.path / "named.json").read_text()
    assert "app+0x" not in text and str(box.path) not in text
    for name in ("named", "whole"):
        shown(box, f"{name}.json", "-o", f"{name}-baseline.json", command="baseline")
    named, whole = (
        json.loads((box.path / f"{name}-baseline.json").read_text()) for name in ("named", "whole")
    )
    assert named == whole
    assert judged(box, "named.json", "--baseline", "whole-baseline.json")[0] == 0


def test_a_lack_of_memory_is_named_too(box):
    stripped_run(box, source="engine.c", SIM_CARD=1400 << 20)
    named = shown(box, "stripped.json", "--symbols", "kept")
    assert "make_kv_cache" in named and "app+0x" not in named


def refusal(box, folder="kept"):
    result = box.command("report", "stripped.json", "--symbols", folder)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def test_another_build_is_refused(box):
    stripped_run(box)
    built(box, "classes.cpp", "-O1", name="kept/deep/app")
    assert "kept/deep/app is another build of app" in refusal(box)
    (box.path / "kept/deep/app").rename(box.path / "kept/other")
    assert "no file under --symbols has a build id of this report" in refusal(box)
    assert "takes a folder" in refusal(box, "bare")
    assert "takes a folder" in refusal(box, "nowhere")


def test_a_program_without_a_build_id_cannot_be_matched(box):
    stripped_run(box, "-Wl,--build-id=none")
    assert "had no build id" in refusal(box)


def test_a_file_that_was_cut_short_names_nothing(box):
    stripped_run(box)
    whole = (box.path / "kept/deep/app").read_bytes()
    for size in (10, 1000, len(whole) - 100):
        (box.path / "kept/deep/app").write_bytes(whole[:size])
        assert refusal(box)
