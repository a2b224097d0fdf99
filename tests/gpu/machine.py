"""Runs a program behind the library on this machine's GPU, and asks nvidia-smi when it holds."""

import ctypes
import json
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, MIB, Profile, environment, line_of

BUILT = BUILD / "tests/gpu"
SOURCES = Path(__file__).parent / "programs"
LIMIT_SECONDS = 240


def nvidia_smi(query):
    """Rows of text; none if there is no GPU."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", query, "--format=csv,noheader,nounits"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    lines = [] if result.returncode else result.stdout.splitlines()
    return [[cell.strip() for cell in line.split(",")] for line in lines]


def reading_microseconds(uuid):
    """The median time of the NVML call that vramtrack measures with. None if NVML refuses it."""
    nvml, device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
    if nvml.nvmlInit_v2():
        return None
    failed, times = nvml.nvmlDeviceGetHandleByUUID(uuid.encode(), ctypes.byref(device)), []
    records = ctypes.create_string_buffer(1024 * 24)  # of nvmlProcessInfo_v2_t
    while not failed and len(times) < 21:
        count, start = ctypes.c_uint(1024), time.perf_counter()
        failed = nvml.nvmlDeviceGetComputeRunningProcesses_v2(device, ctypes.byref(count), records)
        times.append(time.perf_counter() - start)
    nvml.nvmlShutdown()
    return None if failed else round(statistics.median(times) * 1e6)


def library_path():
    """The user's own, and then wherever a toolkit or pip has put NVIDIA's libraries."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    wheels = [lib for folder in sys.path for lib in sorted(Path(folder).glob("nvidia/*/lib"))]
    folders = [os.environ.get("LD_LIBRARY_PATH"), toolkit / "lib64", *wheels]
    return ":".join(str(folder) for folder in folders if folder)


def at(source, mark):
    return source, line_of(SOURCES / source, mark)


def tolerance(size):
    return max(2 * MIB, size // 100)


@dataclass
class Hold:
    """One instant: our figures, and nvidia-smi's for the process, or else the GPU's growth."""

    current: dict
    sites: list
    shown: int
    by_process: bool
    most: dict
    pid: int

    def check(self):
        explained = self.current["footprint"] - (self.current["unexplained"] or 0)
        if self.by_process:  # nvidia-smi rounds to MiB
            assert abs(self.shown - self.current["footprint"]) <= MIB, self.current
            assert abs(self.shown - explained) <= tolerance(self.shown) + MIB, self.current
        else:  # the GPU's figure has the driver's own share of a context too
            assert abs(self.shown - explained) <= tolerance(self.shown) + 16 * MIB, self.current

    def held(self, **wanted):
        return sum(s["current"] or 0 for s in self.sites if wanted.items() <= s.items())


@dataclass
class Run(Profile):
    holds: list
    told: list  # of (name, number)

    def __getitem__(self, name):
        return dict(self.told)[name]

    def on_line(self, source, mark, **wanted):
        placed = [s for s in self.sites(**wanted) if s["headline"] is not None]
        placed = [s for s in placed if self.headline(s)["file"]]
        return [s for s in placed if self.place(s) == at(source, mark)]

    def adds_up(self):
        """At each hold and at the peak, all but 2 MiB or 1% of nvidia-smi's figure has an owner."""
        assert self.holds and "blind_spot" not in self.notes
        for hold in self.holds:
            hold.check()
        peak = self.device["peak"]
        assert abs(peak["unexplained"] or 0) <= tolerance(peak["footprint"]), peak


class Gpu:
    """`record(name, value)` fills a cell of the test's row in table.py's table."""

    def __init__(self, box, uuid, record):
        self.box = box
        self.record = record
        self.uuid = uuid
        self.settings = {
            "CUDA_VISIBLE_DEVICES": uuid,
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
            "NCCL_SOCKET_IFNAME": "lo",
            "NCCL_IB_DISABLE": 1,
            # For a rehearsal on the simulator.
            **{name: value for name, value in os.environ.items() if name.startswith("SIM_")},
        }

    def used(self):
        rows = dict(nvidia_smi("--query-gpu=uuid,memory.used"))
        return int(rows[self.uuid]) * MIB if rows.get(self.uuid, "").isdigit() else None

    def _files_of(self, pid):
        return self.box.files(f"vramtrack.*.{pid}[!0-9]*")

    def _look(self, pid, used_before):
        rows = nvidia_smi("--query-compute-apps=pid,used_memory")
        ours = sum(int(size) * MIB for who, size in rows if who == str(pid) and size.isdigit())
        if not ours and used_before is None:
            pytest.skip("nvidia-smi has no figure here for the process or for the GPU")
        shown = ours or self.used() - used_before
        [ledger] = self._files_of(pid)
        deadline = time.monotonic() + 10
        while True:  # the sampler may not have seen the last change yet
            report = self.box.command("report", ledger, "--format", "json").stdout
            [process] = json.loads(report)["processes"]
            device = process["devices"][0]
            current = device["current"]
            if not ours or abs(current["footprint"] - shown) <= MIB or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        major, minor = divmod(process["driver_version"] // 10, 100)
        self.record("gpu", f"{device['name']}, with a driver for CUDA {major}.{minor}")
        self.record("footprint", current["footprint"])
        self.record("shown", shown)
        self.record("whole_gpu", not ours)
        self.record("unexplained", current["unexplained"])
        self.record("reading", reading_microseconds(self.uuid))
        return Hold(current, process["sites"], shown, bool(ours), device["max"], pid)

    def _follow(self, program, used_before):
        lines, holds = [], []
        watchdog = threading.Timer(LIMIT_SECONDS, program.kill)
        watchdog.start()
        try:
            for line in program.stdout:
                if not line.startswith("hold"):
                    lines.append(line)
                else:  # It may name one of the program's children.
                    holds.append(self._look(int(line[4:].strip() or program.pid), used_before))
                    print("nvidia-smi:", holds[-1].shown, "vramtrack:", holds[-1].current)
                    print(file=program.stdin, flush=True)
            program.wait()
        finally:
            watchdog.cancel()
            program.kill()
        return lines, holds

    def run(self, *arguments, status=0, **settings):
        used_before, errors = self.used(), self.box.path.parent / "stderr"
        with (
            errors.open("w") as file,
            subprocess.Popen(
                [str(argument) for argument in arguments],
                cwd=self.box.path,
                env=environment(**{**self.settings, "LD_PRELOAD": LIBRARY, **settings}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=file,
                text=True,
            ) as program,
        ):
            lines, holds = self._follow(program, used_before)
        stderr = errors.read_text(errors="replace")
        print(stderr)
        if "error while loading shared libraries" in stderr:
            pytest.skip(stderr.split("libraries: ")[1].split(":")[0] + " is not on this machine")
        assert program.returncode == status, stderr
        [path] = self._files_of(holds[-1].pid if holds else program.pid)
        if path.suffix != ".json":
            self.box.command("report", path, "--format", "json", "-o", "report.json")
            path = self.box.path / "report.json"
        return Run("".join(lines), stderr, path, {}, holds, told_in("".join(lines)))

    def program(self, name, *arguments, **settings):
        if not (BUILT / name).exists():
            pytest.skip(f"{name} was not built: it needs the CUDA toolkit and its library")
        return self.run(BUILT / name, *arguments, LD_LIBRARY_PATH=library_path(), **settings)


def told_in(output):
    pairs = [line.split() for line in output.splitlines()]
    return [(pair[0], int(pair[1])) for pair in pairs if len(pair) == 2 and pair[1].isdigit()]
