"""The page, in a real browser."""

import json
import signal

import pytest

from browser import chromium, load, tab
from harness import IN_SUM, MIB, PROGRAMS, flat
from views import DAY, PICTURED, SPELLED, pictured, whole, with_many_sites, written


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page


def show(page, box):
    written(box, "-o", "report.html")
    load(page, box.path / "report.html")


def size(count):
    return f"{count / MIB:.1f} MiB" if count else "0 B"


def text(page, selector):
    return flat(page.inner_text(selector))


def column(page, table, title, part="tbody"):
    titles = page.locator(f"#{table} th").all_inner_texts()
    cells = f"#{table} {part} tr:not(.stacks) td:nth-child({titles.index(title) + 1})"
    return [flat(cell) for cell in page.locator(cells).all_inner_texts()]


def press(page, group, label):
    page.click(f"#{group} button:text-is('{label}')")


def flame(page, label):
    return page.locator(f"#flame .box[aria-label^='{label},']")


def centre(page, selector):
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def space_evenly(timeline):
    """Keeps the order of events and takes out the machine's pauses, so pixels have known places."""
    [track], rows = timeline["tracks"], timeline["phases"]
    for row in rows:
        durations = whole(row["duration_us"], len(row["start_us"]))
        row["ends"] = [start + duration for start, duration in zip(row["start_us"], durations)]
    times = {*track["time_us"], *(time for row in rows for time in row["start_us"] + row["ends"])}
    new = {time: 1000 * place for place, time in enumerate(sorted(times))}
    track.update(time_us=[new[time] for time in track["time_us"]], peak_us=new[track["peak_us"]])
    for row in rows:
        row["start_us"] = [new[time] for time in row["start_us"]]
        row["duration_us"] = [new[end] - start for start, end in zip(row["start_us"], row["ends"])]
    timeline["duration_us"] = 1000 * len(times)


def test_the_figures_are_the_reports_and_the_table_sorts_and_opens(page, box):
    profile = pictured(box, "steps")
    show(page, box)
    peak = profile.device["peak"]
    assert text(page, "h1") == (
        f"{peak['footprint'] // MIB} MiB at peak, as nvidia-smi counts this process"
    )
    for kind in ("allocated", "context", "code", "rounding", "unexplained"):
        assert text(page, f"#kinds [data-kind={kind}] b") == size(peak[kind])
    assert "Leaked 180.0 MiB" in text(page, "#facts")
    assert column(page, "phases", "Net growth") == ["+180.0 MiB", "+4896.0 MiB", "-4896.0 MiB"]

    sites = [site for site in profile.process["sites"] if site["kind"] in IN_SUM]

    def sizes(field):
        return [size(count) for count in sorted((site[field] for site in sites), reverse=True)]

    assert column(page, "sites", "At peak") == [*sizes("at_peak"), "0 B"]
    assert column(page, "sites", "At peak", "tfoot") == [size(peak["footprint"])]
    press(page, "sites", "Cumulative")
    assert column(page, "sites", "Cumulative") == [*sizes("total"), ""]
    press(page, "sites", "Cumulative")
    assert column(page, "sites", "Cumulative") == [*sizes("total")[::-1], ""]
    press(page, "sites", "Kind")
    assert column(page, "sites", "Kind") == sorted([s["kind"] for s in sites] + ["unexplained"])

    press(page, "level", "All frames")
    page.click("#sites td:has-text('load_weights')")
    [weights] = [site for site in sites if site["at_peak"] == 600 * MIB]
    lines = page.locator(".stacks li").all_inner_texts()
    assert len(lines) == len(weights["stack"])
    assert all(line.startswith(name or "") for line, name in zip(lines, profile.functions(weights)))
    assert text(page, ".stacks .headline").startswith("load_weights model.py:")


def test_the_graph_tells_figures_and_zooms(page, box):
    report = pictured(box, "steps").report
    space_evenly(report["processes"][0]["timeline"])
    (box.path / "report.json").write_text(json.dumps(report))
    show(page, box)
    marks = page.locator("#graph [data-mark]")
    assert marks.count() == 18
    assert page.text_content("#peak-mark") == "peak 2066.0 MiB"

    page.focus("#graph")
    page.keyboard.press("+")  # the cursor starts at the peak
    assert "2066.0 MiB" in text(page, "#tip")
    assert "allocated 1558.0 MiB code 200.0 MiB context 300.0 MiB" in text(page, "#tip")
    assert marks.count() < 18
    page.keyboard.press("Escape")
    assert marks.count() == 18

    press(page, "graph-by", "By site")
    assert "load_weights" in text(page, "#graph-legend")
    x, y = centre(page, "#graph [data-mark=backward] >> nth=2")
    page.mouse.move(x, y - 100)
    assert "step > backward" in text(page, "#tip")
    assert "60.0 MiB" in text(page, "#tip .line:has-text('remember')")
    page.mouse.down()
    page.mouse.move(x + 5, y - 100)
    page.mouse.up()
    assert marks.count() < 6
    page.click("#graph-reset")
    assert marks.count() == 18


def test_the_flame_graph_zooms_searches_and_switches(page, box):
    pictured(box, "steps")
    show(page, box)

    def width(label):
        return flame(page, label).bounding_box()["width"]

    assert width("load_weights") / width("footprint") == pytest.approx(600 / 2066, abs=0.002)
    flame(page, "load_weights").click()
    assert width("load_weights") == width("footprint")
    assert column(page, "sites", "At peak") == ["600.0 MiB"]
    page.keyboard.press("Escape")
    for key in ("Down", "Down", "Down", "Right"):
        page.keyboard.press(f"Arrow{key}")
    assert text(page, "#tip").startswith("steps 600.0 MiB (29%)")
    page.keyboard.press("Enter")
    assert flame(page, "layer").count() == 0
    page.click("#flame-reset")

    page.keyboard.type("/FORWARD")
    assert text(page, "#found") == "808.0 MiB"
    assert [name.split()[0] for name in page.locator(".box.found").all_inner_texts()] == [
        "_forward"
    ]
    assert column(page, "sites", "At peak") == ["808.0 MiB"]
    page.fill("#search", "")

    press(page, "measure", "Leaked")
    assert text(page, "#flame-sum") == "180.0 MiB asked for and never freed"
    assert width("remember") == width("footprint")
    press(page, "measure", "Cumulative")
    assert text(page, "#flame-sum").startswith(size((600 + 6 * (808 + 30)) * MIB))


def test_a_lack_of_memory_tensors_and_library_frames(page, box):
    profile = pictured(box, "runs_out", status=-signal.SIGABRT)
    show(page, box)
    assert "ran out of memory" in text(page, ".failed")
    assert page.locator(".advice").all_inner_texts() == [
        a["text"] for a in profile.process["advice"]
    ]
    assert text(page, "#figure [aria-pressed=true]") == "Tensors"  # the footprint is one pool
    press(page, "figure", "Footprint")
    assert page.locator("#graph .oom").count() == page.locator("#graph .inner").count() == 1

    press(page, "figure", "Tensors")
    assert text(page, "#flame-sum") == "1300.0 MiB at peak"
    assert page.text_content("#peak-mark") == "peak 1300.0 MiB"
    assert "python" in flame(page, "runs_out").first.get_attribute("class")
    assert flame(page, "torch_empty").count() == 0
    press(page, "level", "All frames")
    assert "library" in flame(page, "torch_empty").first.get_attribute("class")
    press(page, "measure", "At OOM")
    assert text(page, "#flame-sum") == "500.0 MiB at OOM"
    press(page, "measure", "Leaked")
    assert "unknown" in text(page, "#flame-sum")

    page.select_option("#subject", "1")
    page.wait_for_selector("#page[data-shown='1']")
    assert text(page, "h1") == "8.0 MiB of pinned host memory at peak"


def test_ranks(page, box):
    rank = " ".join(map(str, (*PICTURED, "rank")))
    box.run("sh", "-c", f"for r in 0 1 2; do RANK=$r {rank}; done", WORLD_SIZE=4)
    show(page, box)
    assert text(page, "#peak") == "900 MiB"
    assert "3 processes on 2 GPUs" in text(page, "#overview-sum")
    assert "rank 3 of 4" in text(page, "#overview-sum")
    assert column(page, "subjects", "Peak") == [size(n * MIB) for n in (900, 800, 700, 300)]
    assert column(page, "subjects", "Remarks") == ["", "", "", "context never used"]
    page.focus("#subjects tbody tr")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("#peak:text-is('800 MiB')")
    assert "rank 1" in page.text_content("#subject option:checked")
    assert column(page, "sites", "At peak") == ["500.0 MiB", "300.0 MiB", "0 B"]


def test_a_spike_in_a_day_is_drawn_at_its_height(page, box):
    box.run(DAY, 86400, VRAMTRACK_SAMPLE_MS=0)
    show(page, box)
    band, marker = (page.locator(f"#graph {s}").bounding_box() for s in (".band.allocated", ".ink"))
    assert band["y"] == pytest.approx(marker["y"] + marker["height"] + 2, abs=1)
    x, y = centre(page, "#graph .ink")
    page.mouse.move(x, y + 100)
    assert "7300.0 MiB" in text(page, "#tip")
    assert page.locator("#graph [data-mark='step \u00d786,400']").count() == 1


def test_names_stay_text(page, box):
    box.run("true").path.rename(box.path / "old.json")
    report = pictured(box, "hostile", SIM_LAZY_AT="launch").report
    report["processes"][0]["program"] = "</title></pre>" + SPELLED[0]
    (box.path / "report.json").write_text(json.dumps(report))
    show(page, box)
    assert page.title() == f"</title></pre>{SPELLED[0]} - vramtrack"
    assert sorted(column(page, "phases", "Phase")) == sorted(SPELLED)
    page.uncheck("#merge")
    press(page, "graph-by", "By site")
    for row in page.locator("#sites tr[aria-expanded]").all():
        row.press("Enter")
    for name in SPELLED:
        for part in ("#flame", "#sites", "#graph-legend"):
            assert name in page.text_content(part)
        assert f"kernel {name}\\xff" in page.text_content("#sites")
    assert page.evaluate("[document.images.length, window.broken]") == [0, None]

    assert box.command("diff", "old.json", "report.json", "-o", "diff.html").returncode == 0
    load(page, box.path / "diff.html")
    assert all(name in page.text_content("#sites") for name in SPELLED)
    assert page.evaluate("[document.images.length, window.broken]") == [0, None]


def test_reports_that_have_little(page, box):
    box.run("true")
    show(page, box)
    assert text(page, "h1") == "No process used CUDA"

    box.run(PROGRAMS / "demo", status=1, CUDA_VISIBLE_DEVICES="")
    show(page, box)
    assert text(page, "#peak") == "No GPU memory"
    assert "no device" in text(page, ".failed")

    report = box.run(PROGRAMS / "demo", SIM_NVML="host_pids").report
    del report["processes"][0]["timeline"]
    (box.path / "report.json").write_text(json.dumps(report))
    show(page, box)
    assert text(page, "#how") == "at peak, of known kinds"
    assert "no timeline" in text(page, "#over-time")
    assert {"~300.0 MiB", "unknown"} < set(column(page, "sites", "At peak"))
    assert "native" in flame(page, "main").first.get_attribute("class")


def test_every_one_of_many_sites_can_be_reached(page, box):
    report = with_many_sites(box.run(PROGRAMS / "demo").report, 2000)
    (box.path / "report.json").write_text(json.dumps(report))
    show(page, box)
    [process] = report["processes"]
    assert text(page, "#peak") == f"{process['devices'][0]['peak']['footprint'] / MIB:.0f} MiB"
    assert len(column(page, "sites", "Where")) == 15
    page.click("#site-list .more")
    assert len(column(page, "sites", "Where")) == 75
    page.locator("#flame .small").first.dispatch_event("click")
    assert " of 2,005 sites" in text(page, "#sites-count")
    page.keyboard.press("Escape")
    name = process["frames"][process["sites"][-1]["headline"]]["function"]
    page.fill("#search", name)
    page.uncheck("#merge")
    held = process["sites"][-1]["at_peak"]
    assert {size(held), f"{held / 1024:.1f} KiB"} & set(column(page, "sites", "At peak"))


def test_dark_light_and_no_script(browser, box):
    box.run(PROGRAMS / "demo")
    with tab(browser, color_scheme="dark", viewport={"width": 380, "height": 700}) as page:
        show(page, box)
        red = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)"
        assert page.evaluate(red) < 50
        page.press("#theme", "Enter")
        assert page.evaluate(red) > 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    with tab(browser, java_script_enabled=False) as page:
        page.goto((box.path / "report.html").as_uri())
        assert text(page, "body") == flat("As text " + written(box))


def test_diff(page, box):
    for rank in (1, 3):
        pictured(box, "rank", RANK=rank, SIM_CONTEXT=(310 - 10 * rank) * MIB).path.rename(
            box.path / f"{rank}.json"
        )
    assert box.command("diff", "1.json", "3.json", "-o", "diff.html").returncode == 0
    load(page, box.path / "diff.html")
    assert text(page, "h1") == "+160.0 MiB in the sum of peaks"
    assert column(page, "kinds", "Change") == ["+200.0 MiB", "-40.0 MiB"]
    press(page, "sites", "Change")
    press(page, "sites", "Change")
    assert column(page, "sites", "Change")[-1] == "+200.0 MiB"
    press(page, "states", "1 grown")
    assert [column(page, "sites", title) for title in ("Old", "New")] == [
        ["500.0 MiB"],
        ["700.0 MiB"],
    ]
    page.fill("#search", "nothing like it")
    assert column(page, "sites", "Change") == []
