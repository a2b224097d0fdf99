"""To a shell, a terminal or a scheduler, `run` is the program itself."""

import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import COMMAND, environment
from jobs import STEPS, await_line, started, until

# It prints each signal as it comes. The highest of all comes after any that were sent before it.
LISTENS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("ready", flush=True)
while True:
    print(int(signal.sigwaitinfo(signal.valid_signals()).si_signo), flush=True)
"""
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGRTMAX})


def heard(run):
    """The signals that have come since the last call."""
    os.kill(run.pid, signal.SIGRTMAX)
    return [int(text) for text in iter(run.stdout.readline, f"{signal.SIGRTMAX:d}\n")]


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "gone"


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to_the_pid", "to_the_group"])
def test_every_signal_comes_once(box, send):
    with started(box, sys.executable, "-c", LISTENS) as run:
        await_line(run, "ready")
        for number in CATCHABLE:
            send(run.pid, number)
            assert int(run.stdout.readline()) == number
            assert heard(run) == []


def test_signals_that_queue_all_come(box):
    with started(box, sys.executable, "-c", LISTENS) as run:
        await_line(run, "ready")
        for send in [os.kill] * 5 + [os.killpg] * 5:
            send(run.pid, signal.SIGRTMIN)
        assert heard(run) == [signal.SIGRTMIN] * 10


@pytest.mark.parametrize("whom", ["run", "program", "group"])
def test_a_program_that_stops_is_seen_to_and_goes_on(box, whom):
    with started(box, "sh", "-c", "echo $$; kill -STOP $$; exit 5") as run:
        program = int(run.stdout.readline())
        until(lambda: os.waitid(os.P_PID, run.pid, os.WSTOPPED | os.WNOHANG))
        os.kill({"run": run.pid, "program": program, "group": -run.pid}[whom], signal.SIGCONT)
        assert run.wait(60) == 5


def test_a_kill_takes_the_program_too(box):
    with started(box, "sh", "-c", "echo $$; exec sleep 100") as run:
        program = int(run.stdout.readline())
        run.kill()
        until(lambda: state(program) in ("gone", "Z"))


def test_the_program_inherits_signals_and_descriptors_as_they_were(box):
    show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    script = f'trap "" HUP CHLD; exec 7</dev/null <&-; exec "$@" bash -c "{show}"'
    alone = box.plain("bash", "-c", script, "-").stdout
    assert "7" in alone.split()
    assert box.plain("bash", "-c", script, "-", COMMAND, "run", "--").stdout == alone


def test_a_pipe_closes_when_the_program_closes_it(box):
    reader, writer = os.pipe()
    script = f"exec >&- {writer}>&-; read line"
    with started(box, "bash", "-c", script, pass_fds=[writer]) as run:
        os.close(writer)
        for end in (reader, run.stdout.fileno()):
            assert select.select([end], [], [], 60)[0] and os.read(end, 1) == b""
        assert run.poll() is None
    os.close(reader)


def test_orphans_are_reaped(box):
    """It is the first process of a container where the machine allows that, and adopts them too
    where not."""
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    prefix = [] if box.plain(*container, "true").returncode else container
    script = """orphan=$(sleep 0.1 >/dev/null & echo $!)
        while [ -e /proc/$orphan ]; do sleep 0.05; done; echo $PPID; exit 5"""
    result = box.plain(*prefix, COMMAND, "run", "timeout", 60, "sh", "-c", script)
    assert result.returncode == 5
    assert not prefix or box.plain(*prefix, COMMAND, "run", "sh", "-c", script).stdout == "1\n"


def test_job_control_in_a_terminal(box):
    ours, theirs = pty.openpty()
    screen = ""

    def answer(keys, expected):
        def shows():
            nonlocal screen
            if select.select([ours], [], [], 0)[0]:
                screen += os.read(ours, 4096).decode()
            return expected in screen

        nonlocal screen
        os.write(ours, keys.encode())
        until(shows)
        screen = screen.partition(expected)[2]

    shell = subprocess.Popen(
        ["setsid", "--ctty", "env", "--default-signal", "bash", "--norc", "--noediting", "-i"],
        cwd=box.path,
        env=environment(PS1="prompt>", HISTFILE="/dev/null"),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    try:
        answer(f"{COMMAND} run -o run.json {STEPS} take=100 idle take=100 idle\n", "ready")
        answer("\x1a", "Stopped")
        answer("fg\n", "idle")
        answer("\x04", "ready")
        answer("\x03", "peak 500 MiB")
        answer("", "prompt>")
        answer("echo status $?\n", "status 130")
    finally:
        os.close(ours)
        shell.wait(60)
