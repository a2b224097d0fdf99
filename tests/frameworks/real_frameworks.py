"""Runs the CUDA builds of frameworks on the simulator, as `./dev sim --with NAME` does."""

import fcntl
import functools
import hashlib
import json
import subprocess

from catalog import CATALOG
from catalog import FOLDER as SCENARIOS

from harness import COMMAND, ROOT, Profile, environment, execute


@functools.cache
def _variables(name):
    command = [ROOT / "dev", "sim", "--with", name, "env", "-0"]
    before = environment(LD_LIBRARY_PATH="", PYTHONPATH="")
    listing = subprocess.run(command, env=before, stdout=subprocess.PIPE, text=True, check=True)
    after = dict(entry.split("=", 1) for entry in listing.stdout.split("\0")[:-1])
    return {key: value for key, value in after.items() if before.get(key) != value}


class Frameworks:
    """`name` is one of `./dev sim --with`. A command that starts with a Python file runs it; a
    relative one is in scenarios/. Each distinct command runs once a session, in its own folder."""

    def __init__(self, folder):
        self.folder = folder

    def settings(self, name, **more):
        """The variables with which a Sandbox runs this framework."""
        caches = {"TORCHINDUCTOR_CACHE_DIR": self.folder / "inductor"}
        return {**_variables(name), **caches, **more}

    def scenario(self, key, oom=False):
        """Returns the Profile of a scenario in catalog.py. With `oom` it runs out of memory."""
        scenario = CATALOG[key]
        command = (scenario.file, "--oom") if oom else (scenario.file,)
        return self.run(scenario.framework, *command, status=int(oom), **scenario.settings)

    def run(self, name, *command, flags=(), status=0, **settings):
        """Returns the Profile of `vramtrack run FLAGS -- COMMAND`."""
        prefix = (COMMAND, "run", "-o", "report.json", *flags, "--")
        folder, result = self._once(name, prefix, command, settings)
        assert result.returncode == status, result.stdout + result.stderr
        books = folder / "books.json"
        figures = json.loads(books.read_text()) if books.exists() else {}
        return Profile(result.stdout, result.stderr, folder / "report.json", figures)

    def plain(self, name, *command, **settings):
        """Returns the CompletedProcess of the command without vramtrack."""
        return self._once(name, (), command, settings)[1]

    def _once(self, name, prefix, command, settings):
        if str(command[0]).endswith(".py"):
            command = ("python", SCENARIOS / command[0], *command[1:])
        command = [str(word) for word in (*prefix, *command)]
        key = repr((name, command, sorted((k, str(v)) for k, v in settings.items())))
        folder = self.folder / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "result.json").open("a+") as kept:
            fcntl.flock(kept, fcntl.LOCK_EX)
            kept.seek(0)
            if not kept.read(1):
                variables = self.settings(name, SIM_BOOKS=folder / "books.json", **settings)
                json.dump(vars(execute(command, folder, **variables)), kept)
            kept.seek(0)
            return folder, subprocess.CompletedProcess(**json.load(kept))
