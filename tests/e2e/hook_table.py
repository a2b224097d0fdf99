"""The hooks, as the compiler expands their list. Run this file to update docs/hooks.md."""

import importlib.metadata
import re
import subprocess

from harness import PROGRAMS, ROOT

PAGE = ROOT / "docs/hooks.md"
HEAD = "| family | calls | what the hooks do |\n|---|---|---|\n"
FAMILIES = {
    "CONTEXT": (
        "contexts",
        "measure a context or a limit; take back what ends with a context; follow a checkpoint",
    ),
    "MEMORY": ("blocks and arrays", "count `allocated`, `rounding`, `managed` and `pinned`"),
    "POOL": ("pools", "count `allocated`; ask the pool for its `pool_cache`"),
    "VMM": ("virtual memory", "count physical memory until its last handle and mapping are gone"),
    "IMPORT": ("imports", "count `imported`"),
    "CODE": ("code", "measure `code` and `local_memory`, at the first use in each context"),
    "KERNEL": ("questions about kernels", "measure `code`: the first may load the kernel"),
    "NODE": ("graph nodes", "measure `code`: a node may load its kernel"),
    "WAIT": ("synchronization", "ask pools what they have released"),
    "OBJECT": ("streams, events and graphs", "measure `objects` and `graphs`"),
    "GRAPHICS": ("OpenGL and EGL", "measure `objects`, on registration and at the first mapping"),
    "LOOKUP": ("look-ups", "hand out the hooks"),
    "RUNTIME": ("shared runtime", "name the call, and count it if no driver hook did"),
}


def all_hooks():
    """The base name of each hooked symbol."""
    listed = subprocess.run([PROGRAMS / "list_hooks"], capture_output=True, text=True, check=True)
    return {symbol: base for symbol, base, *_ in map(str.split, listed.stdout.splitlines())}


def driver_hooks():
    return {symbol: base for symbol, base in all_hooks().items() if not symbol.startswith("cuda")}


def nvidia_headers():
    """The folder of CUDA's and NVML's headers from PyPI, which are newer than most toolkits'."""
    [header] = [f for f in importlib.metadata.files("nvidia-cuda-runtime") if f.name == "cuda.h"]
    return header.locate().parent


def family(name):
    """The symbols of each base name in one family."""
    source = f"#define ROW(symbol, base, ...) symbol base\nVT_{name}_HOOKS(ROW)"
    command = ["cc", "-E", "-P", "-include", ROOT / "interpose/route/hook_list.h", "-"]
    words = subprocess.check_output(command, input=source, text=True).split()
    found = {}
    for symbol, base in zip(words[::2], words[1::2]):
        found.setdefault(base, []).append(symbol)
    return found


def spell(base, symbols):
    suffixes = sorted(symbol[len(base) :] for symbol in symbols if symbol != base)
    return f"`{base}`" + (f" ({', '.join(f'`{s}`' for s in suffixes)})" if suffixes else "")


def current_page():
    rows = "".join(
        f"| {title} | {', '.join(spell(*hook) for hook in family(name).items())} | {job} |\n"
        for name, (title, job) in FAMILIES.items()
    )
    return re.sub(re.escape(HEAD) + r"(\|.*\n)*", HEAD + rows, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_page())
