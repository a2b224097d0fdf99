"""The page has the rows and the accounts of the text report."""

import json

import pytest

from browser import chromium, load, tab
from harness import MIB
from jobs import edit
from rows import built
from test_page import column, flame, press, show, text
from test_rows import ENGINE, with_pools
from views import written


@pytest.fixture(scope="module")
def page():
    with chromium() as browser, tab(browser) as page:
        yield page


def test_wrappers_and_a_peak_that_is_a_bound(page, box):
    box.run(built(box, "engine.c"))
    edit(box, "report.json", lambda p: p["devices"][0].update(peak_is_bound=True, at_most=None))
    show(page, box)
    assert text(page, "#peak") == "At least 1680 MiB"
    assert {where for _, where in ENGINE} < set(column(page, "sites", "Where"))
    page.click("#sites td:has-text('load_weights')")
    assert text(page, ".stacks .headline").startswith("load_weights")
    written(box, "--skip", "scratch_get", "-o", "report.html")
    load(page, box.path / "report.html")
    assert "attention > scratch_get" in text(page, "#sites")


def test_pools_labels_and_categories(page, box):
    report = with_pools(box).report
    markup = "<img src=x onerror=alert(1)>"
    [process] = report["processes"]
    process["devices"][0]["categories"] = {"parameters": 200 * MIB, "other": 30 * MIB}
    next(site for site in process["sites"] if site.get("label") == "keys")["label"] = markup
    (box.path / "report.json").write_text(json.dumps(report))
    show(page, box)
    assert "pages reserved 400.0 MiB pages's blocks 200.0 MiB" in text(page, "#facts")
    assert "Leaked" not in text(page, "#facts")
    assert text(page, "#categories") == "parameters 200.0 MiB 87% other 30.0 MiB 13%"
    assert flame(page, "pages\\'s pool").count() == 1
    press(page, "figure", "Blocks")
    press(page, "rows-by", "By label")
    assert column(page, "sites", "Label") == [markup, "values", "(no label)"]
    press(page, "rows-by", "By allocator")
    assert column(page, "sites", "At peak") == ["200.0 MiB", "30.0 MiB"]
