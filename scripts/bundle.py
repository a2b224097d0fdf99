#!/usr/bin/env python3
"""Installs a build into a folder that works wherever it is moved to.

Its libraries go into lib/vramtrack under names of their own, so that they neither
replace a program's libraries nor are replaced by those on LD_LIBRARY_PATH.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so|ld-linux")
TERMINFO = b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"

# What may be bundled: Debian's package for it, and where its source is.
KNOWN = {
    "libdw": ("libdw1*", "https://sourceware.org/elfutils/"),
    "libelf": ("libelf1*", "https://sourceware.org/elfutils/"),
    "libevent_core-2.1": ("libevent-core-2*", "https://libevent.org/"),
    "libevent_extra-2.1": ("libevent-extra-2*", "https://libevent.org/"),
    "libjansson": ("libjansson4", "https://github.com/akheron/jansson"),
    "libncursesw": ("libtinfo6", "https://invisible-island.net/ncurses/"),
    "libtinfo": ("libtinfo6", "https://invisible-island.net/ncurses/"),
    "libtinfow": ("libtinfo6", "https://invisible-island.net/ncurses/"),
    "libz": ("zlib1g", "https://zlib.net/"),
    "libzstd": ("libzstd1", "https://github.com/facebook/zstd"),
    "liblzma": ("liblzma5", "https://tukaani.org/xz/"),
    "libbz2": ("libbz2-1.0", "https://sourceware.org/bzip2/"),
}
COMPILED_IN = {
    "libiberty": ("libiberty-dev", "https://gcc.gnu.org/ (its C++ demangler)"),
    "uthash": ("uthash-dev", "https://troydhanson.github.io/uthash/"),
}
NOTICE = """vramtrack carries the libraries below. Each has its licence in the folder of its name.
The shared ones, in lib/vramtrack, differ from their packages only in their names and search paths,
and you may replace them with builds of your own.

"""


def run(*arguments: str | Path) -> str:
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed(binary: Path) -> list[str]:
    return [
        name for name in run("patchelf", "--print-needed", binary).split() if not GLIBC.match(name)
    ]


def stem(soname: str) -> str:
    return soname.split(".so")[0]


def private_name(soname: str) -> str:
    return f"{stem(soname)}-vramtrack.so"


def debian_licence(root: Path, package: str) -> tuple[str, list[Path]]:
    for doc in root.glob(f"usr/share/doc/{package}/copyright"):
        return f"Debian's {doc.parent.name}", [doc]
    sys.exit(f"bundle.py: cannot find the licence of {package} under {root}")


def licence(root: Path, soname: str) -> tuple[str, list[Path]]:
    """The package that a library came in, and its licence files."""
    for record in root.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if f"lib/{soname}" in package["files"]:
            files = list(Path(package["extracted_package_dir"]).glob("info/licenses/*"))
            if not files:
                sys.exit(
                    f"bundle.py: conda's cache has lost {record.stem}. Remove {root}, and retry."
                )
            return f"conda-forge's {record.stem}", files
    return debian_licence(root, KNOWN[stem(soname)][0])


def copy_libraries(command: Path, folders: list[Path], target: Path) -> list[str]:
    """Copies all that the product loads beyond glibc, and points each file at the copies."""
    copied: list[str] = []

    def copy(soname: str) -> None:
        source = next((f / soname for f in folders if (f / soname).exists()), None)
        if source is None or stem(soname) not in KNOWN:
            sys.exit(f"bundle.py: {soname} is needed, and is missing or not in KNOWN")
        copied.append(soname)
        library = Path(shutil.copyfile(source, target / private_name(soname)))
        run("patchelf", "--set-soname", library.name, library)
        redirect(library, "$ORIGIN")

    def redirect(binary: Path, search_path: str) -> None:
        for soname in needed(binary):
            run("patchelf", "--replace-needed", soname, private_name(soname), binary)
            if soname not in copied:
                copy(soname)
        run("patchelf", "--set-rpath", search_path, binary)

    redirect(command, "$ORIGIN/../lib/vramtrack")
    return copied


def use_system_terminfo(library: Path, root: Path) -> None:
    """conda writes its own prefix into ncurses, and leaves room behind it."""
    own = re.escape(bytes(root / "share/terminfo")) + b"\0{%d}" % len(TERMINFO)
    library.write_bytes(
        re.sub(own, lambda m: TERMINFO.ljust(len(m[0]), b"\0"), library.read_bytes())
    )


def write_licences(root: Path, sonames: list[str], target: Path) -> None:
    rows = [(stem(name), KNOWN[stem(name)][1], *licence(root, name)) for name in sorted(sonames)]
    host = root if (root / "usr/share/doc").exists() else Path("/")
    for name, (package, source) in COMPILED_IN.items():
        rows.append((name, source, *debian_licence(host, package)))
    notice = NOTICE
    for name, source, package, files in rows:
        notice += f"{name}: from {package}; source at {source}\n"
        (target / name).mkdir(parents=True)
        for file in files:
            shutil.copyfile(file, target / name / file.name)
    # The licences above only refer to these.
    for name in ("GPL-2", "GPL-3", "LGPL-3"):
        shutil.copyfile(f"/usr/share/common-licenses/{name}", target / name)
    (target / "NOTICE").write_text(notice)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a CMake build folder, built")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    cache = dict(
        re.findall(r"^(\w+):\w+=(.*)", (arguments.build / "CMakeCache.txt").read_text(), re.M)
    )
    root = Path(cache.get("VRAMTRACK_ROOT", "/"))
    # Where libdw is, and the same outside /usr.
    first = Path(cache["pkgcfg_lib_libraries_dw"]).parent
    folders = [first, root / "lib" / first.name]

    libraries, licences = folder / "lib/vramtrack", folder / "share/doc/vramtrack/licenses"
    for old in (libraries, licences):
        shutil.rmtree(old, ignore_errors=True)
    command = folder / "bin/vramtrack"
    command.unlink(missing_ok=True)
    run("cmake", "--install", arguments.build, "--prefix", folder, "--strip")
    libraries.mkdir()
    sonames = copy_libraries(command, folders, libraries)
    if (root / "conda-meta").exists():
        for library in libraries.glob("libtinfo*"):
            use_system_terminfo(library, root)
    write_licences(root, sonames, licences)


if __name__ == "__main__":
    main()
