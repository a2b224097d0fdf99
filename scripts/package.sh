#!/usr/bin/env bash
# package.sh FOLDER: packs the product and the GPU tests, from a build with the tests, into a folder
# that needs only a driver and Python 3.10 wherever it is moved. It is laid out as this tree is.
set -euo pipefail
[ $# -eq 1 ] || { echo "Usage: scripts/package.sh FOLDER" >&2 && exit 2; }
folder=$(realpath -m "$1")
cd "$(dirname "$(readlink -f "$0")")/.."
if [ ! -e build/tests/gpu/cases_static ]; then
    echo "The GPU tests are not built: put the CUDA toolkit's nvcc on PATH, and run ./dev package gpu." >&2
    exit 1
fi
if [ -n "$(ls -A "$folder" 2>/dev/null)" ] && ! grep -qs "vramtrack.s GPU tests" "$folder/run"; then
    echo "$folder holds something other than an earlier package, and is left alone." >&2
    exit 1
fi
rm -rf "$folder"
mkdir -p "$folder/python"

.deps/venv/bin/python scripts/bundle.py build "$folder/build"
mapfile -t programs < <(find build/tests/gpu -maxdepth 1 -type f -executable ! -name 'first_*')
cp --parents "${programs[@]}" build/tests/programs/list_hooks tests/conftest.py \
    tests/e2e/{harness,hook_table}.py tests/e2e/scenarios/lookups.py tests/gpu/*.py \
    tests/frameworks/{catalog.py,scenarios/*.py} tests/gpu/programs/*.* tools/python/vramtrack/*.py "$folder"

# pytest is pure Python. The last three are for 3.10.
.deps/venv/bin/python - "$folder/python" pytest pluggy iniconfig packaging pygments \
    exceptiongroup tomli typing_extensions <<'END'
import importlib.metadata, pathlib, shutil, sys

for name in sys.argv[2:]:
    for file in importlib.metadata.files(name):
        if file.parts[0] != ".." and file.suffix not in (".pyc", ".so"):
            copy = pathlib.Path(sys.argv[1], file)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.locate(), copy)
END

cat >"$folder/pytest.ini" <<'END'
[pytest]
testpaths = tests/gpu
pythonpath = tests/e2e
addopts = -v -ra --tb=short -p no:cacheprovider
END
cat >"$folder/run" <<'END'
#!/bin/sh
# Runs vramtrack's GPU tests. See run --help.
RESULTS=$(realpath -m "${RESULTS:-vramtrack-gpu-results}")
cd "$(dirname "$(readlink -f "$0")")" || exit
if [ "${1:-}" != --help ] && ! nvidia-smi --query-gpu=uuid,memory.used --format=csv,noheader,nounits >/dev/null 2>&1; then
    echo "nvidia-smi finds no GPU, so nothing was tested." >&2
    exit 3
fi
export RESULTS PYTHONPATH="$PWD/python${PYTHONPATH:+:$PYTHONPATH}" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
exec "${PYTHON:-python3}" -B tests/gpu/pieces.py "$@"
END
chmod +x "$folder/run"
echo "Packed $(du -sm "$folder" | cut -f1) MiB. On a machine with a GPU, run: $1/run"
