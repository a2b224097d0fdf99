"""The pytest marker's verdict on real PyTorch does not depend on the order of the tests."""

import re
from pathlib import Path

import pytest
from real_frameworks import SCENARIOS

MARKED = SCENARIOS / "marked_torch.py"
NAMES = re.findall(r"^def (test_\w+)", MARKED.read_text(), re.M)


# The framework's environment has no pytest, so it borrows ours.
PYTEST = (
    f"import sys; sys.path.append({str(Path(pytest.__file__).parents[1])!r}); import pytest; "
    "sys.exit(pytest.main())"
)
FLAGS = ("-pvramtrack.pytest_plugin", "-pno:cacheprovider", "-c/dev/null", "--noconftest", "-rA")


@pytest.mark.parametrize("order", [NAMES, NAMES[::-1]], ids=["forward", "backward"])
def test_the_same_tests_fail(real, order):
    command = ("python", "-c", PYTEST, *FLAGS, *(f"{MARKED}::{name}" for name in order))
    text = real.run("torch", *command, status=1, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1).stdout
    results = {name: word for word, name in re.findall(r"^(PASSED|FAILED) .*::(\w+)", text, re.M)}
    assert results == {name: "FAILED" if "over" in name else "PASSED" for name in NAMES}
    assert "tensors on GPU 0 grew by 80.0 MiB" in text
    assert "tensors on GPU 0 grew by 8.0 MiB" in text
