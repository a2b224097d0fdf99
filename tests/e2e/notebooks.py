"""A real Jupyter kernel, installed by our command and driven by Jupyter's own client."""

import json
import re
import sys

from harness import COMMAND

UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
RUNNER = """
import json, sys, nbclient, nbformat
cells = [nbformat.v4.new_code_cell(source) for source in json.load(open("../cells.json"))]
notebook = nbformat.v4.new_notebook(cells=cells)
client = nbclient.NotebookClient(notebook, kernel_name=sys.argv[1], allow_errors=True, timeout=240)
statuses = []
client.on_cell_executed = lambda execute_reply, **_: statuses.append(execute_reply["content"])
client.execute()
for cell, status in zip(notebook.cells, statuses):
    cell.metadata["status"] = status["status"]
nbformat.write(notebook, "notebook.ipynb")
"""


def jupyter_folders(box):
    """Keeps what Jupyter and IPython write out of the user's home."""
    names = ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR", "XDG_CACHE_HOME")
    return {name: box.path.parent / name.lower() for name in names}


class Cell:
    def __init__(self, cell):
        self.status, self.outputs = cell["metadata"]["status"], cell["outputs"]
        self.types = [output["output_type"] for output in self.outputs]
        self.printed = "".join("".join(output.get("text", "")) for output in self.outputs)
        self.text, self.html = self._data("text/plain"), self._data("text/html")

    def _data(self, media):
        return "".join("".join(output.get("data", {}).get(media, "")) for output in self.outputs)

    def table(self, title):
        """The table's rows: the bytes at the peak, kept and taken, and then the texts."""
        [table] = re.findall(rf"<b>[^<]*{title}[^<]*</b>.*?</table>", self.html, re.S)
        rows = [re.findall(r"<td.*?>(.*?)</td>", row) for row in table.split("<tr>")[2:]]
        return [
            (*map(_bytes, row[:3]), *(re.sub("<.*?>", "", text) for text in row[3:]))
            for row in rows
        ]


def _bytes(text):
    number, unit = (text or "0 B").split()
    return round(float(number) * UNITS[unit])


def run_notebook(box, sources, kernel="vramtrack", **settings):
    """Runs the cells, leaves notebook.ipynb in the folder, and returns a Cell for each."""
    (box.path.parent / "cells.json").write_text(json.dumps(sources))
    result = box.plain(sys.executable, "-c", RUNNER, kernel, **jupyter_folders(box), **settings)
    assert result.returncode == 0, result.stderr
    return [Cell(cell) for cell in json.loads((box.path / "notebook.ipynb").read_text())["cells"]]


def install_kernel(box, *flags, python=sys.executable, **settings):
    arguments = ("kernel", "install", "--python", python, *flags)
    return box.plain(COMMAND, *arguments, **jupyter_folders(box), **settings)
