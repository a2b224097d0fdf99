"""The man page and the completion agree with --help, since one set of tables makes all three."""

import re
import shlex
import shutil

import pytest

from harness import COMMAND, LIBRARY, flat, need


def commands(box):
    names = re.findall(r"^  (\w+)  ", box.command("--help").stdout, re.M)
    assert {"run", "report", "gpus", "doctor"} <= set(names)
    return names


def flags(box, name):
    return re.findall(r"^  (?:-o, )?(--[\w-]+)", box.command("help", name).stdout, re.M)


def test_the_man_page_has_every_command_flag_and_variable(box):
    mandoc = need(shutil.which("mandoc"), "mandoc")
    (box.path / "page.1").write_text(box.command("--man").stdout)
    faults = box.plain(mandoc, "-Tlint", "-Wwarning", "page.1").stdout.splitlines()
    assert [fault for fault in faults if "missing date" not in fault] == []
    page = re.sub(".\b", "", box.plain(mandoc, "-Tascii", "-Owidth=1000", "page.1").stdout)
    sections = dict(re.findall(r"^   (\w+)\n(.*?)(?=^ {0,3}\w)", page, re.M | re.S))
    assert list(sections) == commands(box)
    for name, section in sections.items():
        assert flat(section) == flat(box.command(name, "--help").stdout.removeprefix("Usage:"))
    assert "VRAMTRACK_TENSORS=cuda|all|off" in page


def complete(box, line, before=""):
    """The words that bash is offered at the end of the line."""
    words = [word for word in re.split(r"(=)| ", line) if word is not None]
    if line.endswith("="):
        words.pop()
    script = f"""{before}
        . <({shlex.quote(str(COMMAND))} --bash-completion)
        compopt() {{ :; }}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        _vramtrack
        echo "${{COMPREPLY[*]}}" """
    result = box.plain("bash", "-c", script)
    assert not result.stderr
    return result.stdout.split()


def test_every_command_and_flag_is_completed(box):
    assert [w for w in complete(box, "vramtrack ") if w[0] != "-"] == commands(box)
    for name in commands(box):
        assert complete(box, f"vramtrack {name} --") == ["--help", *flags(box, name)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("vramtrack --l", ["--lib"]),
        ("vramtrack run --tensors ", ["cuda", "all", "off"]),
        ("vramtrack run --tensors=", ["cuda", "all", "off"]),
        ("vramtrack run --tensors=a", ["all"]),
        ("vramtrack run --tensors=all -o x --nv", ["--nvtx"]),
        ("vramtrack run --log ", []),
        ("vramtrack run -o ", []),
        ("vramtrack run -o x mapfil", ["mapfile"]),
        ("vramtrack run -- mapfil", ["mapfile"]),
        ("vramtrack run ./app --t", []),
        ("vramtrack report x.json --form", ["--format"]),
        ("vramtrack kernel i", ["install"]),
        ("vramtrack report --format p", ["perfetto", "pprof", "prometheus"]),
        ("vramtrack nothing --", []),
    ],
)
def test_completion(box, line, words):
    assert complete(box, line) == words


def test_the_program_of_run_completes_its_own_arguments(box):
    library = need("/usr/share/bash-completion/bash_completion", "bash-completion")
    before = f". {library}; _app() {{ COMPREPLY=(after-$3); }}; complete -F _app app"
    assert complete(box, "vramtrack run -o x -- app one ", before) == ["after-one"]


def test_lib_prints_the_path_to_preload(box):
    assert box.command("--lib").stdout == f"{LIBRARY}\n"
    assert box.command("--lib", "more").returncode == 2
