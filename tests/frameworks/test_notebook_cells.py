"""%%vramtrack around real PyTorch, in a real Jupyter kernel."""

import json
import sysconfig

from harness import DEPS, MIB, flat
from notebooks import install_kernel, run_notebook

STEP = """%%vramtrack
batch = torch.empty(8192, 1024, device="cuda")
loss = model(batch).sum()
loss.backward()
optimizer.step()
del batch, loss"""
FIGURES = """print([torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()])
torch.cuda.reset_peak_memory_stats()"""
CELLS = [
    "import torch\nfrom torch import nn",
    """%%vramtrack
model = nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.Linear(4096, 1024)).cuda()
optimizer = torch.optim.Adam(model.parameters())""",
    FIGURES,
    STEP,
    FIGURES,
    STEP,
    FIGURES,
    'cache = [torch.empty(2**30, device="cuda") for _ in range(30)]',
]


def test_the_cells_figures_are_pytorchs_own(box, real):
    # PyTorch's environment borrows ipykernel from ours.
    borrowed = f"import sys; sys.path.append({sysconfig.get_path('purelib')!r})"
    (box.path.parent / "sitecustomize.py").write_text(borrowed)
    settings = real.settings("torch")
    settings["PYTHONPATH"] += f":{box.path.parent}"
    result = install_kernel(box, python=DEPS / "with-torch/bin/python", **settings)
    assert result.returncode == 0, result.stderr
    cells = run_notebook(box, CELLS, **settings)

    before = 0
    for measured, figures in zip(cells[1:7:2], cells[2:7:2]):
        now, peak = json.loads(figures.printed)
        rows = measured.table("PyTorch&#39;s tensors")
        rounding = len(rows) * MIB / 20
        assert abs(sum(row[0] for row in rows) - (peak - before)) <= rounding
        assert abs(sum(row[1] for row in rows) - (now - before)) <= rounding
        assert f"tensors: peak {peak / MIB:.1f} MiB" in flat(measured.text)
        before = now
    assert "optimizer.step()" in [row[-1] for row in cells[3].table("tensors") if row[1] > 0]
    assert cells[7].types == ["error", "display_data"]
    assert "In[8]:1" in cells[7].text
