"""Installs the Jupyter kernel. `vramtrack kernel install` runs this in the kernel's Python."""

from __future__ import annotations

import importlib
import os
import re
import sys
import tempfile
from pathlib import Path

_BAD_USAGE = 2


def _preloadable(library: str, folder: Path) -> str:
    """LD_PRELOAD cannot hold a path with a space or a colon, but it can hold a link to one."""
    if not re.search("[ :]", library):
        return library
    link = folder / "libvramtrack.so"
    if re.search("[ :]", str(link)):
        raise ValueError(f"LD_PRELOAD cannot hold a path with a space or a colon: {library}")
    folder.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(library)
    return str(link)


def _environment(library: str, name: str) -> dict[str, str]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "vramtrack")
    variables = {key: value for key, value in os.environ.items() if key.startswith("VRAMTRACK_")}
    variables.pop("VRAMTRACK_COLLECTOR", None)
    # Each kernel leaves a report, which would otherwise land among the notebooks.
    variables["VRAMTRACK_DIR"] = os.path.abspath(variables.get("VRAMTRACK_DIR") or cache)
    others = re.split("[ :]", os.environ.get("LD_PRELOAD", ""))
    others = [other for other in others if other and not other.endswith("libvramtrack.so")]
    variables["LD_PRELOAD"] = ":".join([_preloadable(library, cache / name), *others])
    return variables


def _start_up_code() -> str:
    """Loads the extension, so that a lack of memory is explained without the user's asking."""
    folder = str(Path(__file__).resolve().parents[1])
    path = "__import__('sys').path"
    return (
        f"{folder!r} in {path} or {path}.append({folder!r}); "
        "__import__('vramtrack').load_ipython_extension(get_ipython())"
    )


def _install(library: str, name: str, prefix: str) -> None:
    ipykernel = importlib.import_module("ipykernel.kernelspec")
    jupyter = importlib.import_module("jupyter_client.kernelspec")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise ValueError(f"a kernel's name has only letters, digits and . _ -, not {name!r}")
    variables = _environment(library, name)
    title = f"Python {sys.version_info[0]} ({name})"
    # Jupyter expands the dollar signs in a kernel's variables.
    settings = {key: value.replace("$", "$$") for key, value in variables.items()}
    with tempfile.TemporaryDirectory() as folder:
        draft = ipykernel.write_kernel_spec(
            os.path.join(folder, "kernel"),
            overrides={"display_name": title, "env": settings},
            extra_arguments=[f"--IPKernelApp.code_to_run={_start_up_code()}"],
        )
        installed = jupyter.KernelSpecManager().install_kernel_spec(
            draft, name, user=not prefix, prefix=prefix or None
        )
    print(
        f'Installed the kernel "{title}" in {installed}.\n'
        f"It runs {sys.executable}, and writes its reports to {variables['VRAMTRACK_DIR']}.\n"
        "Choose it in Jupyter, and begin a cell with %%vramtrack."
    )


def install(library: str, name: str, prefix: str) -> int:
    """Returns the command's exit status."""
    try:
        _install(library, name, prefix)
    except ModuleNotFoundError as error:
        problem = (
            f"{sys.executable} lacks {error.name}. Run `{sys.executable} -m pip install "
            "ipykernel`, or name another Python with --python"
        )
    except (OSError, ValueError) as error:
        problem = f"cannot install the kernel: {error}"
    else:
        return 0
    print(f"vramtrack: {problem}", file=sys.stderr)
    return _BAD_USAGE
