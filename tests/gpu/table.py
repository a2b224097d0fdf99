"""The one table of a GPU's results, in Markdown. It names no path, host, user or UUID."""

import json
from pathlib import Path

HEAD = (
    "test",
    "result",
    "in use: ours",
    "framework's",
    "reserved: ours",
    "framework's",
    "footprint: ours",
    "nvidia-smi's",
    "unexplained",
    "NVML reading",
)
LEGEND = """\
Sizes are in bytes. In use and reserved are peaks. The last four columns are of one instant, while
the program waits. nvidia-smi rounds to MiB; a * marks the growth of the whole GPU, where it has no
figure for the process. A - is a figure that does not exist.
"""


def _rows(folder):
    path = Path(folder, "rows.json")
    return json.loads(path.read_text()) if path.exists() else {}


def add(folder, report):
    """Keeps a test's outcome and recorded cells. Unless it skipped, they replace earlier ones."""
    rows = _rows(folder)
    row = {**dict(report.user_properties), "outcome": report.outcome}
    if report.skipped:
        row["remark"] = report.longrepr[2].removeprefix("Skipped: ")
    name = report.nodeid.split("::")[-1].removeprefix("test_")
    if not report.skipped or rows.get(name, row)["outcome"] == "skipped":
        rows[name] = row
    Path(folder, "rows.json").write_text(json.dumps(rows))


def _number(value, suffix=""):
    return "-" if value is None else f"{value:,}{suffix}"


def _cells(name, row):
    outcome = "FAILED" if row["outcome"] == "failed" else row["outcome"]
    yield name
    yield f"{outcome} ({row['remark']})" if "remark" in row else outcome
    for pair in ("peak_in_use", "peak_reserved"):
        yield from map(_number, row.get(pair, (None, None)))
    yield _number(row.get("footprint"))
    yield _number(row.get("shown"), "*" if row.get("whole_gpu") else "")
    yield _number(row.get("unexplained"))
    yield _number(row.get("reading"), " us")


def render(folder):
    rows = _rows(folder)
    gpus = sorted({row["gpu"] for row in rows.values() if "gpu" in row})
    lines = [HEAD, ["---"] * 2 + ["--:"] * (len(HEAD) - 2)]
    lines += [list(_cells(name, row)) for name, row in rows.items()]
    body = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return f"# vramtrack on {'; '.join(gpus) or 'a GPU that no test measured'}\n\n{body}\n{LEGEND}"
