"""The GPU suite's scenarios, rehearsed on the simulator. That tests the tests, and no GPU."""

import sys

import pytest
from catalog import CATALOG, figures_in

from harness import ROOT


@pytest.mark.parametrize("key", ["cupy", "llama"])
def test_a_scenario_gets_a_row_with_both_sides_figures(box, real, key):
    framework = CATALOG[key].framework
    settings = real.settings(framework, SIM_DEVICES=1, SIM_LIVE=box.path / "live")
    settings["PATH"] = f"{ROOT / 'tests/sim'}:{settings['PATH']}"
    settings |= {f"PYTHON_{framework.upper()}": "python", "PYTEST_XDIST_WORKER": ""}
    folder = ROOT / "tests/gpu"
    test = f"{folder}/test_6_scenarios.py::test_scenario[{key}]"
    command = (sys.executable, folder / "pieces.py", test, "--basetemp=runs")
    result = box.plain(*command, RESULTS=box.path, **settings)
    assert result.returncode == 0, result.stdout + result.stderr

    [row] = [line for line in (box.path / "table.md").open() if f"scenario[{key}]" in line]
    _, outcome, *_, theirs, footprint, shown, unexplained, reading = row.strip("|\n ").split(" | ")
    [figures] = figures_in(real.scenario(key).stdout)
    assert outcome.startswith("passed") and reading.endswith(" us") and unexplained == "0"
    assert theirs == f"{figures.get('peak_reserved') or sum(figures.values()):,}"
    assert 0 <= int(footprint.replace(",", "")) - int(shown.replace(",", "")) < 1 << 20
