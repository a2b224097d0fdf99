"""What the tests of gates, diffs, deaths and ranks share."""

import contextlib
import json
import os
import signal
import subprocess
import time

from harness import BUILD, COMMAND, ROOT, environment, line_of

JOB = BUILD / "tests/jobs/job"
CHURN = BUILD / "tests/jobs/churn"
STEPPED = BUILD / "tests/jobs/stepped"
STEPS = BUILD / "tests/jobs/steps"
MODEL = BUILD / "tests/jobs/model_before"
MOVED_MODEL = BUILD / "tests/jobs/model_after"


def line(source, mark):
    return f"{source}:{line_of(ROOT / 'tests/jobs' / source, mark)}"


def record(box, name, *arguments, **settings):
    """Runs a program into the report `name`, whatever its status, and returns the name."""
    box.command("run", "-o", name, "--", *arguments, **settings)
    assert (box.path / name).exists()
    return name


def judged(box, *arguments):
    """The exit status of `check` and its verdict, which must agree."""
    result = box.command("check", "--format", "json", *arguments)
    verdict = json.loads(result.stdout)
    assert result.returncode == {"pass": 0, "over": 1, "unknown": 3}[verdict["result"]]
    return result.returncode, verdict


def edit(box, name, change):
    """Rewrites a report after `change` has had its first process."""
    report = json.loads((box.path / name).read_text())
    change(report["processes"][0])
    (box.path / name).write_text(json.dumps(report))


def until(condition):
    """Waits for something that must come, however busy the machine is."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def _default_signals():
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def started(box, *arguments, **options):
    """`vramtrack run` with pipes, in a process group of its own that is killed afterwards."""
    (box.path.parent / "tmp").mkdir(exist_ok=True)
    with subprocess.Popen(
        [str(word) for word in (COMMAND, "run", *arguments)],
        cwd=box.path,
        env=environment(TMPDIR=box.path.parent / "tmp"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        process_group=0,
        preexec_fn=_default_signals,  # noqa: PLW1509
        **options,
    ) as run:
        try:
            yield run
        finally:
            if run.returncode is None:  # until it is reaped, the group's id cannot be another's
                os.killpg(run.pid, signal.SIGKILL)


def await_line(run, text):
    assert f"{text}\n" in iter(run.stdout.readline, "")
