"""The benchmark of tests/bench on NVIDIA's driver. It prints its figures, and asserts no time."""

import pytest
from machine import BUILT

from harness import LIBRARY

ROUNDS = 3


@pytest.mark.parametrize(
    ("case", "count", "batch"),
    [
        ("pair", 1, 200),
        ("live", 1000, 200),
        ("live", 100_000, 200),
        ("sites", 1000, 200),
        ("launch", 1, 10_000),
        ("launch", 1000, 10_000),
        ("threads", 1, 40),
        ("threads", 2, 40),
    ],
)
def test_cost(box, gpu, capsys, case, count, batch):
    def nanoseconds(**settings):
        result = box.plain(BUILT / "events", case, count, BATCH=batch, **gpu.settings, **settings)
        assert result.returncode == 0 and not result.stderr, result.stderr
        return float(result.stdout)

    rounds = [(nanoseconds(), nanoseconds(LD_PRELOAD=LIBRARY)) for _ in range(ROUNDS)]
    plain, tracked = map(min, zip(*rounds))
    assert len(box.files("*.ledger")) == ROUNDS
    cost = f"{plain:.0f} ns, {tracked - plain:+.0f} ns with vramtrack"
    gpu.record("remark", cost)
    with capsys.disabled():
        print(f"\n{case} {count}: {cost}")
