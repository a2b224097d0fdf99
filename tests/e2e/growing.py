"""What the tests of growth, moments and workers share."""

from harness import BUILD, ROOT, flat, line_of

SERVERS = BUILD / "tests/growth/servers"
WORKERS = BUILD / "tests/growth/workers"


def line(mark, source="servers.c"):
    return f"{source}:{line_of(ROOT / 'tests/growth' / source, mark)}"


def serve(box, scenario, **settings):
    """The sampler would read the program's own clock from another thread."""
    return box.run(SERVERS, scenario, VRAMTRACK_SAMPLE_MS=0, **settings)


def shown(box, *flags):
    result = box.command("report", "report.json", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    return flat(result.stdout)


def advice_in(report, rule):
    return [a for process in report["processes"] for a in process["advice"] if a["rule"] == rule]
