"""What the tests of installed packages share."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, DEPS, MIB, PROGRAMS, ROOT, SIM, SOURCES, check_invariant, need

USERS = Path(__file__).parent / "users"


def succeed(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def only(folder, pattern):
    [path] = folder.glob(pattern)
    return path


def unpack(dist, folder):
    folder.mkdir(parents=True)
    tarball = only(dist, "*-linux-*.tar.gz")
    subprocess.run(["tar", "xf", tarball, "-C", folder, "--strip-components=1"], check=True)
    return folder


def own_mounts(script, *arguments):
    """A command that runs the script where it alone sees what it mounts."""
    unshare = ("unshare", "--mount", *(["--map-root-user"] if os.getuid() else []))
    allowed = subprocess.run([*unshare, "true"], check=False, capture_output=True).returncode == 0
    need(shutil.which("unshare") if allowed else None, "a mount namespace")
    return (*unshare, "sh", "-ec", script, "sh", *arguments)


class Outside:
    """A user's folder, with the demo and the simulator, from which the build cannot be seen."""

    def __init__(self, box):
        self.box, self.path = box, box.path
        for file in (PROGRAMS / "demo", SIM / "libcuda.so.1", SIM / "libnvidia-ml.so.1"):
            shutil.copy(file, box.path)

    def __call__(self, *arguments, **settings):
        return self.box.plain(*self.command(*arguments, **settings))

    plain = __call__  # So it can stand in for a Sandbox.

    def command(self, *arguments, **settings):
        hidden = [BUILD, ROOT / "tools", ROOT / "include", DEPS / "x86_64", DEPS / "aarch64"]
        script = (
            'while [ "$1" != -- ]; do mount -t tmpfs none "$1"; shift; done; shift; exec env "$@"'
        )
        # Not for the shell and mount, but for the command.
        settings = {"LD_LIBRARY_PATH": self.box.path, "PYTHONPATH": "", **settings}
        variables = [f"{name}={value}" for name, value in settings.items()]
        hidden = [folder for folder in hidden if folder.exists()]
        return own_mounts(script, *hidden, "--", *variables, *arguments)


def check_demo(result, folder):
    """The main job: the summary and the report name the demo's largest block by file and line."""
    succeed(result)
    lines = (SOURCES / "demo.c").read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if "512 * MIB" in text]
    assert f"demo.c:{line}" in result.stderr
    path = only(folder, "vramtrack.demo.*")
    [process] = json.loads(path.read_text())["processes"]
    path.unlink()
    check_invariant(process)
    site = max(process["sites"], key=lambda site: site["at_peak"] or 0)
    frame = process["frames"][site["headline"]]
    assert (site["at_peak"], frame["function"], frame["line"]) == (512 * MIB, "step", line)
