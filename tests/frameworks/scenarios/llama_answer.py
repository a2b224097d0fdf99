"""Has llama.cpp load a model and answer a long prompt. Further arguments go to llama.cpp.

The figures are from its log, which has them to a hundredth of a MiB."""

import re
import subprocess
import sys
import tempfile

from figures import OOM, hold, tell
from tiny_gguf import write_model

BUFFER = re.compile(r"CUDA0 (model|KV|compute) buffer size = +([\d.]+) MiB")
NAMES = {"model": "weights", "KV": "kv_cache", "compute": "compute"}


def answer(model, context):
    command = ["llama-completion", "--offline", "-m", model, "-c", str(context), "-n", "8"]
    command += ["-ngl", "99", "-sm", "none", "-fit", "off", "-no-cnv", "--interactive-first"]
    command += [word for word in sys.argv[1:] if word != "--oom"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, errors="replace", **pipes) as llama:
        log = ""
        while "Running in interactive mode" not in log:
            line = llama.stderr.readline()
            if not line:
                sys.exit(log[log.rfind("llama_context: constructing") :])
            log += line
        sizes = {NAMES[use]: float(size) * (1 << 20) for use, size in BUFFER.findall(log)}
        tell(**sizes)
        hold(llama.pid)
        log = llama.communicate("hello " * 200 + "\n")[1]
    if llama.returncode:
        sys.exit(log)


with tempfile.TemporaryDirectory() as folder:
    write_model(f"{folder}/tiny.gguf")
    answer(f"{folder}/tiny.gguf", 4096)
    if OOM:
        write_model(f"{folder}/many_heads.gguf", layers=16, width=64, heads=64)
        answer(f"{folder}/many_heads.gguf", 1 << 21)  # @oom
