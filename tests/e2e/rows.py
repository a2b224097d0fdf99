"""Builds the programs of tests/rows, and reads the rows of a text report."""

import re
import shutil

from harness import ROOT, SIM, flat, line_of, need

SOURCES = ROOT / "tests/rows"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}


def built(box, source, *flags, name="app"):
    source = SOURCES / source
    compiler = need(shutil.which(COMPILERS[source.suffix]), COMPILERS[source.suffix])
    result = box.plain(compiler, "-g", *flags, source, SIM / "libcuda.so.1", "-o", name)
    assert result.returncode == 0, result.stderr
    return box.path / name


def at(source, mark):
    return f"{source}:{line_of(SOURCES / source, mark)}"


def shown(box, *arguments, command="report"):
    result = box.command(command, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def rows_in(text, kind="allocated"):
    """Each row of this kind in the footprint's table, as (size, "where line")."""
    found = re.findall(rf"^ +(\S+ \w?i?B) +\S*% +{kind}(?: x\d+)? +\S+(?: \S+)*  (.*)", text, re.M)
    return [(size, flat(where)) for size, where in found]


def blocks_in(text):
    """Each row of the table of tensors, as (size, "where line")."""
    found = re.findall(r"^ +(\S+ \w?i?B) +\S*% +\S+ \w?i?B +\d+  (.*)", text, re.M)
    return [(size, flat(where)) for size, where in found]
