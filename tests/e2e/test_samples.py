"""Files of every released format version open whole. Never make a sample anew: add one.

They are of tests/samples/sample.py, from which the expected figures follow."""

import json
import re
import sys

import pytest

from harness import MIB, ROOT, check_invariant, flat
from jobs import judged

SAMPLES = ROOT / "tests/samples"
RUNS = sorted([*SAMPLES.glob("report-*"), *SAMPLES.glob("ledger-*")])


@pytest.mark.parametrize("sample", RUNS, ids=lambda path: path.name)
def test_a_stored_run(box, sample):
    [process] = json.loads(box.command("report", sample, "--format", "json").stdout)["processes"]
    check_invariant(process)
    most, [phase] = process["devices"][0]["max"], process["phases"]
    assert [most[key] // MIB for key in ("footprint", "context", "tensors")] == [800, 300, 500]
    assert (phase["name"], phase["calls"]) == ("step", 3)
    assert {failure["bytes"] for failure in process["failures"]} == {900 * MIB}
    assert max(max(track["high"]) for track in process["timeline"]["tracks"]) == 800 * MIB
    assert "300.0 MiB 3 step sample.py:17" in flat(box.command("report", sample).stdout)
    for name in re.search(r"--format (\S+)", box.command("report", "--help").stdout)[1].split("|"):
        assert box.command("report", sample, "--format", name).returncode == 0


def test_a_stored_report_loses_nothing(box):
    stored = SAMPLES / "report-1.json"
    read = box.command("report", stored, "--format", "json").stdout
    assert json.loads(read) == json.loads(stored.read_text())


@pytest.mark.parametrize("baseline", sorted(SAMPLES.glob("baseline-*")), ids=lambda path: path.name)
def test_a_stored_baseline_still_knows_its_sites(box, baseline):
    assert judged(box, SAMPLES / "report-1.json", "--baseline", baseline)[0] == 0
    larger = (SAMPLES / "sample.py").read_text().replace("100 * MIB", "120 * MIB")
    (box.path / "sample.py").write_text(larger)
    profile = box.run(sys.executable, "sample.py", SIM_CARD=1200 * MIB)
    status, verdict = judged(box, profile.path, "--baseline", baseline)
    assert status == 1 and len(verdict["checks"]) == 2
    grown = [[(s["value"], s["baseline"]) for s in check["sites"]] for check in verdict["checks"]]
    # Both the tensor and the block that holds it are found again, and nothing else has changed.
    assert grown == [[(120 * MIB, 100 * MIB)]] * 2
