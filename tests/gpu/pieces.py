"""Runs vramtrack's GPU tests in pieces of under 10 minutes, and writes one table.

Usage: run [PIECE...]     these pieces, or all of them; the table keeps the rows of earlier runs
       run PYTEST-ARGS    the tests that pytest selects; -rP shows each report

RESULTS names the folder for the table and the logs. PYTHON names the Python that has the
frameworks, and PYTHON_TORCH, PYTHON_JAX and so on the one that has a single framework.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import table

LIMIT_SECONDS = 9 * 60
FOLDER = Path(__file__).parent


def scenarios(*keys):
    return [f"test_6_scenarios.py::test_scenario[{key}]" for key in keys]


# The most telling come first.
PIECES = {
    "1": (
        "the design's assumptions; PyTorch, JAX and llama.cpp",
        ["test_1_assumptions.py", *scenarios("convnet", "transformer", "jax", "llama")],
    ),
    "2": ("every CUDA API, with both runtimes", ["test_2_cases.py"]),
    "3": (
        "PyTorch's other back ends, graphs and generation; CuPy",
        scenarios("expandable", "malloc_async", "graphs", "generate", "cupy"),
    ),
    "4": (
        "Keras, ONNX Runtime, DataLoader workers, two ranks and torch.compile",
        scenarios("keras", "onnx", "loader", "ranks", "compile"),
    ),
    "5": ("NVIDIA's libraries, and small cases", ["test_3_libraries.py", "test_4_frameworks.py"]),
    "6": ("what each call costs", ["test_5_cost.py"]),
}


def run_pytest(arguments, log):
    """Shows pytest's output and copies it to `log`. Returns whether all passed in time."""
    tee = subprocess.Popen(["tee", log], stdin=subprocess.PIPE)
    with (
        tee,
        subprocess.Popen(
            [sys.executable, "-B", "-m", "pytest", *arguments], stdout=tee.stdin
        ) as tests,
    ):
        try:
            return tests.wait(LIMIT_SECONDS) == 0
        except subprocess.TimeoutExpired:
            tests.send_signal(signal.SIGINT)
            print("This piece ran out of time, so its last tests have no row.", file=sys.stderr)
            return False


def main(arguments):
    if {"-h", "--help"} & set(arguments) or any(
        a.isdigit() and a not in PIECES for a in arguments[:1]
    ):
        print(__doc__, *(f"  {n}  {title}" for n, (title, _) in PIECES.items()), sep="\n")
        return 2 if arguments[0].isdigit() else 0
    results = Path(os.environ["RESULTS"])
    results.mkdir(parents=True, exist_ok=True)
    if set(arguments) <= set(PIECES):
        jobs = {n: [FOLDER / test for test in PIECES[n][1]] for n in arguments or PIECES}
    else:
        jobs = {"selected": arguments}
    passed = True
    for name, tests in jobs.items():
        if name in PIECES:
            print(f"Piece {name} of {len(PIECES)}: {PIECES[name][0]}", flush=True)
        passed &= run_pytest(tests, results / f"{name}.log")
        (results / "table.md").write_text(table.render(results))
    print(f"\n{table.render(results)}\nThis table is in {results / 'table.md'}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
