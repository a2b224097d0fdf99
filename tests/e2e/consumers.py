"""The real programs that read our exports: Go's pprof, and Prometheus's promtool."""

import re
import shutil

from harness import DEPS, need

PROMETHEUS = DEPS / "prometheus/usr/bin"


def pprof(box, *arguments):
    go = need(shutil.which("go"), "Go, for its pprof")
    result = box.plain(go, "tool", "pprof", *arguments, PPROF_TMPDIR=box.path.parent)
    assert result.returncode == 0, result.stderr
    assert "rror" not in result.stderr
    return result.stdout


def pprof_top(box, *arguments):
    """pprof's total, and the bytes that it charges to each function itself."""
    text = pprof(box, "-top", "-unit=B", "-nodefraction=0", *arguments)
    rows = re.findall(r"^ *(-?\d+)B? +\S+% +\S+% +\S+ +\S+% +(.*)", text, re.M)
    total = int(re.search(r"of (\d+)B? total", text)[1])
    return total, {name: int(size) for size, name in rows if int(size)}


class Metrics:
    """An exposition that promtool has found faultless."""

    def __init__(self, box, text):
        promtool = need(PROMETHEUS / "promtool", "Prometheus")
        (box.path.parent / "checked.prom").write_text(text)
        result = box.plain("sh", "-c", '"$0" check metrics <../checked.prom', promtool)
        assert (result.returncode, result.stdout + result.stderr) == (0, "")
        self.series = []
        for name, labels, value in re.findall(r"^vramtrack_(\w+)(\{.*\})? (\S+)$", text, re.M):
            pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)
            labels_by_name = {key: re.sub(r"\\(.)", r"\1", text) for key, text in pairs}
            assert (name, labels_by_name) not in [series[:2] for series in self.series]
            self.series.append((name, labels_by_name, int(value)))

    def all(self, name, **wanted):
        return [
            (s[1], s[2]) for s in self.series if s[0] == name and wanted.items() <= s[1].items()
        ]

    def one(self, name, **wanted):
        [(_, value)] = self.all(name, **wanted)
        return value

    def sum(self, name, **wanted):
        return sum(value for _, value in self.all(name, **wanted))
