"""Programs that a test keeps running. Each listens on loopback only, and ends with the test."""

import contextlib
import re
import subprocess
import sys
import time
import urllib.request

from harness import COMMAND, LIBRARY, SCENARIOS, environment

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url):
    with _direct.open(url, timeout=60) as response:
        return response.read().decode()


def eventually(find):
    """Waits until `find` gives something true, and returns that."""
    deadline = time.monotonic() + 90
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@contextlib.contextmanager
def started(box, *arguments, **settings):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [str(argument) for argument in arguments]
    with subprocess.Popen(
        command, cwd=box.path, env=environment(**settings), text=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def leaking(box, library=LIBRARY):
    """scenarios/serving.py, with a function `do` that waits until an order has been carried out."""
    with started(box, sys.executable, SCENARIOS / "serving.py", LD_PRELOAD=library) as program:

        def do(order):
            print(order, file=program.stdin, flush=True)
            assert program.stdout.readline() == "done\n"

        assert int(program.stdout.readline()) == program.pid
        program.do = do
        yield program


@contextlib.contextmanager
def serving(box, *arguments, command=(COMMAND,), **settings):
    """`vramtrack serve` on a free port, with its `url` and `port`."""
    with started(box, *command, "serve", "--port", 0, *arguments, **settings) as server:
        said = server.stderr.readline()
        found = re.fullmatch(r"vramtrack: serving (http://127\.0\.0\.1:(\d+))/metrics\n", said)
        assert found, said
        server.url, server.port = found[1], int(found[2])
        yield server
