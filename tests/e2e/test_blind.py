"""`check` passes a run only on the evidence that `run` saw all of it."""

import json
import os
import shutil
import signal
import sys

import pytest

from harness import COMMAND, MIB, ROOT, SIM, flat, need
from jobs import STEPS, await_line, judged, record, started

LIMIT = ("--max-allocated", "500MiB")
DEATHS = ("--allow", "deaths")


def shell(box, script, **settings):
    """Records a script in which $0 is the program `steps`."""
    return record(box, "run.json", "sh", "-c", script, STEPS, **settings)


def refusal(box, *arguments):
    status, verdict = judged(box, *arguments, *LIMIT)
    assert status == 3
    return "; ".join(verdict["reasons"])


def test_a_worker_that_cannot_write_its_ledger(box):
    step = "nobody" if os.geteuid() == 0 else "disk=0"
    run = shell(box, f"$0 take=100 && $0 {step} take=900", TMPDIR=box.path)
    assert "steps (pid" in refusal(box, run, *DEATHS) and "left no ledger" in refusal(box, run)
    assert "This is not the whole run" in box.command("report", run).stdout


def test_the_temporary_folder_is_cleaned_during_the_run(box, tmp_path):
    (tmp_path / "tmp").mkdir()
    script = '$0 take=900 && find "$TMPDIR" -type f -delete && $0 take=100'
    assert "left no ledger" in refusal(box, shell(box, script, TMPDIR=tmp_path / "tmp"))


def test_the_launcher_fails(box):
    run = shell(box, "$0 take=100; exit 7")
    assert "exited with status 7" in refusal(box, run)
    assert "does not excuse in the main program" in refusal(box, run, *DEATHS)


@pytest.mark.parametrize(
    "arguments", [["sh", "-c", f"{STEPS} take=900 && kill -KILL $PPID"], ["./misspelt"]]
)
def test_an_old_report_never_stays(box, tmp_path, arguments):
    run = record(box, "run.json", STEPS, "take=100")
    assert box.command("run", "-o", run, *arguments, TMPDIR=tmp_path).returncode
    assert not box.files()


@pytest.mark.parametrize(("ending", "status"), [("true", 2), ("exit 7", 7)])
def test_a_report_that_cannot_be_written(box, tmp_path, ending, status):
    run = record(box, "run.json", STEPS, "take=100")
    job = f"ulimit -S -f hard; {STEPS} take=900; {ending}"
    limited = ("bash", "-c", 'ulimit -S -f 1; exec "$@"', "-", COMMAND, "run", "-o", run)
    result = box.plain(*limited, "bash", "-c", job, TMPDIR=tmp_path)
    assert result.returncode == status and "cannot write run.json" in result.stderr
    assert not box.files()
    [kept] = tmp_path.glob("vramtrack*")
    assert f"the ledgers are kept in {kept}" in result.stderr
    assert judged(box, kept, *LIMIT)[0] == 1


def test_a_run_into_a_folder_is_killed(box, tmp_path):
    box.command("run", "-o", "out/", STEPS, "take=100")
    assert judged(box, "out", *LIMIT)[0] == 0
    script = f"{STEPS} take=900 && kill -KILL $PPID"
    box.command("run", "-o", "out/", "sh", "-c", script, TMPDIR=tmp_path)
    [mark] = box.files("out/.*")
    assert f"was killed or has not ended, and has left only {mark.name}" in refusal(box, "out")


def test_a_rank_that_fails_before_cuda_is_in_the_folder(box):
    box.command("run", "-o", "out/", STEPS, "take=100")
    box.command("run", "-o", "out/", "false")
    assert "false (pid" in refusal(box, "out")


def test_a_daemon_may_yet_allocate(box):
    script = "$0 take=100; exec 3<&0; cat <&3 >/dev/null &"
    with started(box, "-o", "run.json", "sh", "-c", script, STEPS) as run:
        assert run.wait(60) == 0
    assert "cat (pid" in refusal(box, "run.json", *DEATHS)
    assert judged(box, "run.json", *LIMIT, "--allow", "daemons")[0] == 0


def test_a_straggler_is_waited_for(box):
    run = shell(box, "$0 take=100; (sleep 0.1; $0 take=900) >/dev/null 2>&1 &")
    assert judged(box, run, *LIMIT)[0] in (1, 3)


def test_workers_that_outlive_the_program_are_never_excused(box):
    script = "exec 3<&0; (for n in 1 2 3; do $0 take=100 idle <&3 & done) | grep -m3 ready"
    with started(box, "-o", "run.json", "sh", "-c", script, STEPS) as run:
        assert run.wait(60) == 0
    reason = refusal(box, "run.json", *DEATHS, "--allow", "daemons")
    assert "was still running (and 2 more like it)" in reason


@pytest.mark.parametrize(
    ("steps", "reason"),
    [(["signal=11"], "died of signal 11"), (["signal=9"], "signal 9"), (["take=99000"], "memory")],
)
def test_the_main_program_is_not_excused(box, steps, reason):
    assert reason in refusal(box, record(box, "run.json", STEPS, "take=100", *steps), *DEATHS)


@pytest.mark.parametrize("ending", ["signal=9", "signal=15", "_exit=1", "take=99000"])
def test_a_worker_is_excused_on_request(box, ending):
    run = shell(box, f"$0 take=100 {ending}; $0 take=100")
    assert "steps (pid" in refusal(box, run)
    assert judged(box, run, *LIMIT, *DEATHS)[0] == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("launcher", [[], ["sh", "-c", 'trap "exit 1" TERM INT; "$@"', "-"]])
def test_a_server_that_is_stopped_is_excused_on_request(box, number, launcher):
    with started(box, "-o", "run.json", *launcher, STEPS, "take=100", "idle") as run:
        await_line(run, "ready")
        os.killpg(run.pid, number)
        run.wait(60)
    assert refusal(box, "run.json")
    assert judged(box, "run.json", *LIMIT, *DEATHS)[0] == 0


def test_a_server_that_timeout_stops_is_excused_on_request(box):
    with started(box, "-o", "run.json", "timeout", 1, STEPS, "take=100", "idle") as run:
        assert run.wait(60) == 124
    reasons = judged(box, "run.json", *LIMIT, *DEATHS)[1]["reasons"]
    assert reasons in ([], ["no process used CUDA"])  # a busy machine may not have come that far


WORKERS = """
import multiprocessing, sys
from simulated import MIB, allocate, do, start

def work(size):
    start()
    do("cuMemFree_v2", allocate(size * MIB))

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    with context.Pool(2) as pool:  # leaving the block sends SIGTERM to the workers
        pool.map(work, [100, 200])
    worker = context.Process(target=work, args=[300])
    worker.start()
    worker.join()
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_healthy_workers_need_no_flag(box, method):
    (box.path / "workers.py").write_text(WORKERS)
    profile = box.run(sys.executable, "workers.py", method)
    status, verdict = judged(box, profile.path, *LIMIT, "--max-leaked", 0)
    assert (status, verdict["checks"][0]["value"]) == (0, 300 * MIB)
    assert "died" not in profile.text and "null" not in profile.text


def test_a_go_programs_exit_is_no_death(box):
    go = need(shutil.which("go"), "Go")
    source = ROOT / "tests/jobs/gopher/main.go"
    cache = os.environ.get("GOCACHE", ROOT / "build/go-cache")
    built = box.plain(go, "build", "-o", "gopher", source, CGO_LDFLAGS=f"-L{SIM}", GOCACHE=cache)
    assert built.returncode == 0, built.stderr
    for command in (["./gopher"], ["sh", "-c", "./gopher; true"]):
        profile = box.run(*command)
        assert "Leaked: 100.0 MiB" in profile.text
        assert judged(box, profile.path, *LIMIT)[0] == 0


def test_a_folder_that_holds_a_rank_from_two_runs(box):
    for rank in (0, 1):
        box.command("run", "-o", "out/", STEPS, "take=100", RANK=rank, WORLD_SIZE=2)
    assert judged(box, "out", *LIMIT)[0] == 0
    box.command("run", "-o", "out/", STEPS, "take=100", RANK=0, WORLD_SIZE=2)
    assert "rank 0 is there from two runs" in refusal(box, "out")
    merged = box.command("report", "out")
    assert merged.returncode == 0 and "rank 0 is there from two runs" in flat(merged.stdout)
    box.command("report", "out", "-o", "merged.json")
    assert "two runs" in refusal(box, "merged.json")


def test_the_processes_of_one_run_may_share_a_rank(box):
    run = shell(box, "$0 take=100 && $0 take=100", RANK=0, WORLD_SIZE=1)
    assert judged(box, run, *LIMIT)[0] == 0


def test_a_run_inside_a_run_is_in_both_reports(box):
    outer = record(box, "outer.json", COMMAND, "run", "-o", "inner.json", STEPS, "take=900")
    assert judged(box, outer, *LIMIT)[0] == judged(box, "inner.json", *LIMIT)[0] == 1


def test_a_bare_preload_is_judged_without_that_evidence(box):
    box.preloaded(STEPS, "take=100", "signal=11")
    assert "no normal end" in refusal(box, ".")
    assert judged(box, ".", *LIMIT, *DEATHS)[0] == 0


def test_reports_name_the_version_that_made_them(box):
    version = box.command("--version").stdout.split()[1]
    assert box.profile(STEPS, "take=2").report["vramtrack_version"] == version
    assert box.run(STEPS, "take=2").report["vramtrack_version"] == version
    merged = box.command("report", ".", "--format", "json").stdout
    assert json.loads(merged)["vramtrack_version"] == version
