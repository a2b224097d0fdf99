"""`vramtrack serve`, scraped by a real Prometheus, and with clients that misbehave."""

import contextlib
import json
import os
import signal
import socket
import urllib.error
import urllib.parse
from pathlib import Path

import pytest

from consumers import PROMETHEUS, Metrics, pprof_top
from harness import COMMAND, MIB, SCENARIOS, line_of, need
from servers import eventually, fetch, leaking, serving, started

AT_START = (300 + 100) * MIB


def scrape(box, server, until=""):
    """An answer is repeated for half a second, so this waits for one that has the text."""

    def fresh():
        text = fetch(f"{server.url}/metrics")
        return until in text and text

    return Metrics(box, eventually(fresh))


def readers(server):
    return Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()


@contextlib.contextmanager
def prometheus(box, target):
    """Gives a function that asks it a query."""
    job = {"job_name": "vramtrack", "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}
    times = {"scrape_interval": "1s", "scrape_timeout": "1s"}
    (box.path / "prometheus.yml").write_text(json.dumps({"global": times, "scrape_configs": [job]}))
    flags = ("--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.format=json")
    program = need(PROMETHEUS / "prometheus", "Prometheus")
    with started(box, program, *flags, "--web.listen-address=127.0.0.1:0") as server:
        log = map(json.loads, server.stderr)
        address = next(line["address"] for line in log if line.get("msg") == "Listening on")

        def ask(query):
            url = f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}"
            with contextlib.suppress(urllib.error.HTTPError):  # It is still starting.
                return json.loads(fetch(url))["data"]["result"]

        yield ask


def test_prometheus_sees_a_leak_and_its_line(box):
    with (
        leaking(box) as program,
        serving(box, program.pid) as server,
        prometheus(box, server.port) as ask,
    ):
        program.do(1)
        eventually(lambda: ask(f"vramtrack_footprint_bytes == {AT_START + 2 * MIB}"))
        program.do(99)
        program.do("too much")
        eventually(lambda: ask("increase(vramtrack_out_of_memory_total[5m]) > 0"))
        [now], [peak] = ask("vramtrack_footprint_bytes"), ask("vramtrack_footprint_peak_bytes")
        assert int(now["value"][1]) == AT_START + 200 * MIB
        assert int(peak["value"][1]) == AT_START + 250 * MIB
        assert now["metric"]["pid"] == str(program.pid)
        [rising] = ask("delta(vramtrack_site_bytes[5m]) > 0")
        assert rising["metric"]["line"] == f"serving.py:{line_of(SCENARIOS / 'serving.py', 'leak')}"

        profile = f"{server.url}/debug/pprof/heap"
        total, flat = pprof_top(box, "-symbolize=none", profile)
        assert (total, flat["remember"]) == (AT_START + 200 * MIB, 200 * MIB)

        program.stdin.close()
        assert program.wait(60) == 0
        eventually(lambda: ask("vramtrack_processes == 0"))
        assert ask("vramtrack_footprint_bytes") == []


def test_it_shows_what_a_report_shows_and_changes_nothing(box):
    with leaking(box) as program:
        program.do(3)
        [ledger] = box.files()
        with serving(box, ledger) as server:
            text = fetch(f"{server.url}/metrics")
        assert text == box.command("report", ledger, "--format", "prometheus").stdout
        assert Metrics(box, text).one("running") == 1
        assert str(SCENARIOS) not in text
        assert box.files() == [ledger]


@pytest.mark.parametrize("operand", ["folder", "ledger"])
def test_a_killed_program_holds_nothing_now(box, operand):
    with (
        leaking(box) as program,
        serving(box, "." if operand == "folder" else box.files()[0]) as server,
    ):
        assert scrape(box, server).one("footprint_bytes") == AT_START
        program.do("too much")
        program.kill()
        program.wait()
        found = scrape(box, server, f'pid="{program.pid}"}} 0\n# HELP vramtrack_tracking')
        assert (
            found.all("footprint_bytes") == found.all("site_bytes") == found.all("kind_bytes") == []
        )
        assert (found.one("footprint_peak_bytes"), found.one("out_of_memory_total")) == (
            AT_START,
            1,
        )


def test_it_outlives_a_damaged_ledger_and_the_death_of_its_reader(box):
    with serving(box, ".") as server:
        assert scrape(box, server).one("processes") == 0
        with leaking(box):
            (box.path / "cut.ledger").write_bytes(box.files()[0].read_bytes()[:1000])
            assert scrape(box, server, "unreadable_files 1").one("footprint_bytes") == AT_START
            [reader] = eventually(lambda: scrape(box, server) and readers(server))
            os.kill(int(reader), signal.SIGKILL)
            with pytest.raises(urllib.error.HTTPError, match="503"):
                eventually(lambda: not fetch(f"{server.url}/metrics"))
            assert scrape(box, server).one("footprint_bytes") == AT_START
        server.terminate()
        assert server.wait(60) == 0
        assert "cut.ledger is cut off" in server.stderr.read()  # So the reader has ended too.


def status_of(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as client:
        try:
            client.sendall(request)
            answer = client.recv(100)
        except ConnectionError:
            return None
        return int(answer.split()[1]) if answer else None


def test_slow_and_malformed_requests(box):
    (box.path / "secret").write_text("secret")
    few_files = ("sh", "-c", 'ulimit -n 40; exec "$@"', "sh", COMMAND)
    with serving(box, ".", command=few_files) as server, contextlib.ExitStack() as clients:

        def stall():
            client = socket.create_connection(("127.0.0.1", server.port))
            clients.enter_context(client).sendall(b"GET /metrics HTTP/1.1\r\nHos")

        stall()
        for request, statuses in [
            (b"GET /metrics?x=1 HTTP/1.0\r\n\r\n", {200}),
            (b"HEAD /metrics HTTP/1.0\r\n\r\n", {200}),
            (b"GET / HTTP/1.0\r\n\r\n", {200}),
            (b"GET /secret HTTP/1.0\r\n\r\n", {404}),
            (b"GET /../work/secret HTTP/1.0\r\n\r\n", {404}),
            (b"DELETE /metrics HTTP/1.0\r\n\r\n", {405, 501}),
            (b"\x16\x03\x01\0\xff\r\n\r\n", {400}),
            (b"GET /metrics HTTP/1.1\r\nA: " + b"a" * 20_000 + b"\r\n\r\n", {400, 413, None}),
            (b"GET /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", {413}),
        ]:
            assert status_of(server, request) in statuses, request[:40]
        for _ in range(60):
            stall()
        eventually(lambda: len(os.listdir(f"/proc/{server.pid}/fd")) == 40)
        clients.close()
        assert scrape(box, server).one("processes") == 0
        server.terminate()
        assert server.stderr.read() == ""


def test_bad_usage(box):
    (box.path / "notes.txt").write_text("no ledger")
    with serving(box, ".") as server:
        for arguments, message in [
            (["--port", server.port, "."], "Address already in use; choose another with --port"),
            (["--port", 70000], "--port takes a number up to 65535"),
            (["--port", 0, "999999999"], "there is no process 999999999"),
            (["--port", 0, "missing"], "cannot read missing"),
            (["--port", 0, "notes.txt"], "notes.txt is not a vramtrack report or ledger"),
            (["--port", 0, "-"], "standard input is no file"),
        ]:
            result = box.command("serve", *arguments)
            assert (result.returncode, message in result.stderr) == (2, True), result.stderr
