"""Files as people save them read like clean ones, and damaged ones are refused with the cause."""

import gzip
import json
import random
import subprocess

import pytest

from harness import COMMAND, PROGRAMS
from jobs import MODEL, judged, record


def with_unknown_keys(text):
    report = json.loads(text)
    process = report["processes"][0]
    for level in (report, process, *process["sites"], *process["frames"], *process["devices"]):
        level["later"] = [{"a": ['{"]', {"b": "\\"}]}, [[{}]], None]
    return json.dumps(report).encode()


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: json.dumps(json.loads(text), indent="\t", sort_keys=True).encode(),
    "one_line": lambda text: json.dumps(json.loads(text), separators=(",", ":")).encode(),
    "reals": lambda text: text.replace("104857600", "1.048576e8").encode(),
    "all_reals": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
    "unknown_keys": with_unknown_keys,
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16_be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf16_unmarked": lambda text: text.encode("utf-16-le"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip_members": lambda text: b"".join(
        gzip.compress(t.encode()) for t in (text[:99], text[99:])
    ),
    "gzip_of_utf16": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("way", SAVED)
def test_saved_as(box, way):
    clean = box.path / record(box, "clean.json", MODEL, 100, 60, 10)
    saved = SAVED[way](clean.read_text())
    (box.path / "saved").write_bytes(saved)
    expected = box.command("report", clean, "--stacks").stdout
    assert "170.0 MiB" in box.command("report", "saved", "--by", "kind").stdout
    assert box.command("report", "saved", "--stacks").stdout == expected
    piped = subprocess.run(
        [COMMAND, "report", "--stacks", "-"], input=saved, capture_output=True, check=True
    )
    assert piped.stdout.decode() == expected


@pytest.mark.parametrize("way", sorted(set(SAVED) - {"unknown_keys"}))
def test_a_baseline_saved_as(box, way):
    text = box.command("baseline", record(box, "old.json", MODEL, 60, 40)).stdout
    (box.path / "baseline").write_bytes(SAVED[way](text))
    status, verdict = judged(box, record(box, "new.json", MODEL, 60, 42), "--baseline", "baseline")
    assert status == 1 and [site["baseline"] for site in verdict["checks"][0]["sites"]] == [
        40 << 20
    ]


def test_unknown_keys_survive_a_merge(box):
    clean = box.path / record(box, "clean.json", MODEL, 100, 60)
    clean.write_bytes(with_unknown_keys(clean.read_text()))
    merged = json.loads(box.command("report", clean, "--format", "json").stdout)
    assert merged["processes"] == json.loads(clean.read_text())["processes"]


DAMAGED = {
    "is empty": lambda text: " \n",
    "is cut off": lambda text: text[: len(text) // 2],
    "is cut off: its gzip": lambda text: gzip.compress(text.encode())[:-20],
    "not valid gzip": lambda text: gzip.compress(text.encode())[:-8] + bytes(8),
    "is not a vramtrack report or ledger": lambda text: b"\x7fELF\0\0",
    "is JSON, but not a vramtrack report": lambda text: '{"traceEvents": []}',
    "format version 2": lambda text: text.replace('"version": 1', '"version": 2'),
    "is not valid JSON: line 3": lambda text: text.replace('"version": 1', '"version": one'),
    "duplicate object key": lambda text: text.replace('"calls"', '"calls": 1, "calls"'),
    "sites[0].calls is not a whole number": lambda text: text.replace('"calls": 1', '"calls": "1"'),
    "names a frame that is not there": lambda text: text.replace('"stack": [', '"stack": [999, '),
    "deeper than the limit of 64": lambda text: '{"a":' + "[" * 1_000_000,
    "more than the limit of 512 MiB": lambda text: gzip.compress(b" " * (1 << 20)) * 513,
    "is a baseline, not a report": lambda text: '{"format": "vramtrack-baseline"}',
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_refused(box, cause):
    damaged = DAMAGED[cause]((box.path / record(box, "clean.json", MODEL, 2, 2)).read_text())
    (box.path / "bad.json").write_bytes(damaged if isinstance(damaged, bytes) else damaged.encode())
    result = box.command("report", "bad.json")
    assert (result.returncode, result.stdout) == (2, "")
    assert "bad.json" in result.stderr and cause in result.stderr


def test_a_missing_or_huge_file(box):
    assert "cannot read absent.json: No such file" in box.command("report", "absent.json").stderr
    assert "holds no report" in box.command("report", ".").stderr
    with (box.path / "huge.json").open("wb") as file:
        file.truncate(513 << 20)
    result = box.command("check", "huge.json", "--max-leaked", 0)
    assert result.returncode == 2 and "larger than the limit of 512 MiB" in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "vramtrack-baseline", "version": 3}', "format version 3"),
        ('{"format": "vramtrack-baseline", "version": 1, "figures": {}}', "figures.allocated"),
        ('{"format": "vramtrack-baseline", "vers', "is cut off"),
    ],
)
def test_a_bad_baseline(box, text, cause):
    (box.path / "baseline.json").write_text(text)
    result = box.command("check", record(box, "r.json", MODEL, 2, 2), "--baseline", "baseline.json")
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("kept", [0, 12, 400])
def test_one_bad_file_in_a_folder(box, kept):
    (box.path / "out").mkdir()
    text = (box.path / record(box, "out/rank0.json", MODEL, 100, 60)).read_text()
    (box.path / "out/settings.json").write_text('{"theme": "dark"}')
    box.command("baseline", "out/rank0.json", "-o", "out/baseline.json")
    assert judged(box, "out", "--max-allocated", "1T")[0] == 0

    (box.path / "out/rank1.json").write_text(text[:kept])
    result = box.command("report", "out")
    assert result.returncode == 2 and "out/rank1.json is" in result.stderr
    assert "peak 460 MiB" in result.stdout and "rank1.json could not be read" in result.stdout
    box.command("report", "out", "--format", "json", "-o", "merged.json")
    for path in ("out", "merged.json"):
        status, verdict = judged(box, path, "--max-allocated", "1T")
        assert (status, verdict["reasons"]) == (3, ["rank1.json could not be read"])


def test_a_damaged_ledger_is_read_or_refused(box):
    box.preloaded(PROGRAMS / "cases", "out_of_memory", SIM_CARD=1200 << 20)
    [ledger] = box.files()
    whole, chance = ledger.read_bytes().rstrip(b"\0"), random.Random(2)
    ledger.write_bytes(whole[:300])
    assert "is cut off" in box.command("report", ledger).stderr
    statuses, used = set(), [at for at, byte in enumerate(whole) if byte]
    for _ in range(40):
        damaged = bytearray(whole + bytes(1 << 18))
        for at in chance.sample(used, 4):
            damaged[at] ^= 1 << chance.randrange(8)
        ledger.write_bytes(damaged)
        statuses.add(box.command("report", ledger).returncode)
    assert 0 in statuses and statuses <= {0, 2}
