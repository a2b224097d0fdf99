import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import Sandbox, flat, line_of

MARKED = Path(__file__).parent / "users/marked.py"
PYTEST = (sys.executable, "-m", "pytest", "-p", "vramtrack.pytest_plugin", "--strict-markers")


def outcomes(box, runner, *arguments):
    """Each test's failure, or "" if it passed."""
    shutil.copy(MARKED, box.path)
    result = runner(*PYTEST, "--junitxml=out.xml", *arguments, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    cases = ElementTree.parse(box.path / "out.xml").iter("testcase")
    return result, {case.get("name"): flat("".join(case.itertext())) for case in cases}


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("marked"))
    return outcomes(box, box.preloaded, "marked.py")[1]


def test_it_names_the_lines_largest_first(failures):
    text = failures["test_over_for_a_moment"]
    assert "allocated on GPU 0 grew by 100.0 MiB, 36.0 MiB over the limit of 64.0 MiB" in text
    large, small = (f"from line {line_of(MARKED, mark)} of the test" for mark in ("large", "small"))
    assert (
        text.index("100.0 MiB attempt")
        < text.index(large)
        < text.index(" 2.0 MiB")
        < text.index(small)
    )
    assert "500.0" not in text


def test_only_growth_that_the_test_asked_for_counts(failures):
    passed = {name for name, text in failures.items() if not text}
    assert passed == {"test_at_the_limit", "test_a_new_context_is_free", "test_leaves_a_cycle"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("one_byte_over", " 1 B over the limit"),
        ("the_modules_limit", "over the limit of 1.0 MiB"),
        ("managed", "managed on GPU 0 grew by 8.0 MiB"),
        ("on_a_thread", "its own peak in this run: 700.0 MiB"),
        ("unless_the_limit_is_on_the_footprint", "footprint on GPU 1 grew by 300.0 MiB"),
        ("each_device", "allocated on GPU 1 grew by 2.0 MiB"),
        ("pinned", "pinned on the host grew by 4.0 MiB"),
        ("not_measured", "tensors on the host is not measured. Run with --tensors all."),
        ("after_garbage", "grew by 50.0 MiB"),
        ("after_a_failure", "grew by 50.0 MiB"),
        ("bad_size", "not '2 gigs'"),
        ("bad_kind", "no kind 'alloc'"),
        ("no_size", "'size'"),
        ("its_own_failure_comes_first", "KeyError: 'its own'"),
        ("unittest", f"from line {line_of(MARKED, 'method')} of the test"),
    ],
)
def test_failures_say_why(failures, name, words):
    assert words in failures[f"test_{name}"]


def test_without_the_preload_it_fails_or_says_that_nothing_was_checked(box):
    test = "marked.py::test_at_the_limit"
    result, failures = outcomes(box, box.plain, test)
    assert result.returncode == 1
    assert "Run `vramtrack run -- pytest`" in failures["test_at_the_limit"]
    result, _ = outcomes(box, box.plain, test, "--no-vram-limit")
    assert result.returncode == 0
    assert "no vram_limit was checked" in result.stdout


def test_sizes_are_read_as_the_command_reads_them(box):
    sizes = {"512": 512, "1.5 GiB": 3 << 29, "2g": 2 << 30, "2GB": 2 * 10**9, ".5k": 512, "7b": 7}
    code = f"from vramtrack._limit import parse_size; print(*map(parse_size, {list(sizes)}))"
    assert box.plain(sys.executable, "-c", code).stdout.split() == [*map(str, sizes.values())]
