"""Lists what an installed framework wants of NVIDIA's libraries, for idle.c.

Usage: imports.py FOLDER linked|opened LIBRARY...

Writes FOLDER/imports/LIBRARY. A framework that links its libraries imports the names. One that
opens them later holds the names as strings.
"""

import mmap
import re
import subprocess
import sys
from pathlib import Path

PREFIXES = {"cudart": "cuda[A-Z]|__cuda[A-Z]", "cufile": "cuFile", "nvshmem_host": "nvshmem"}
NAME = re.compile(rb"(?:cu(?:da|blas|dnn|fft|pti|rand|solver|sparse))[A-Z]\w+(?=\0)")


def names_in(file, opened):
    listing = subprocess.run(["nm", "-D", "-u", file], capture_output=True, text=True, check=False)
    yield from re.findall(r"[Uw] (\w+)", listing.stdout)
    if opened:
        with file.open("rb") as data, mmap.mmap(data.fileno(), 0, prot=mmap.PROT_READ) as content:
            yield from map(bytes.decode, NAME.findall(content))


def behaviour(name):
    if name.startswith(("cuda", "__cuda")):
        return "REFUSES"
    if re.search(r"Get(Error|Status)(String|Name)$|GetLastError$", name):
        return "EXPLAINS"
    return "CREATES" if re.search("Create|_create", name) else "SUCCEEDS"


def main(folder, route, *libraries):
    files = (f for f in Path(folder).rglob("*.so*") if f.is_file() and not f.is_symlink())
    names = {n for f in files if "nvidia" not in f.parts for n in names_in(f, route == "opened")}
    Path(folder, "imports").mkdir(exist_ok=True)
    for library in libraries:
        stem = library.split(".")[0].removeprefix("lib")
        prefix = PREFIXES.get(stem, f"{stem}(?!Lt)[A-Z]")
        lines = (f"{behaviour(name)}({name})\n" for name in sorted(names) if re.match(prefix, name))
        Path(folder, "imports", library).write_text("".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
