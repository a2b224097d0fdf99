"""Growth in real PyTorch on the simulator. The savings are judged by PyTorch's own figures."""

import pytest
from catalog import CATALOG
from real_frameworks import SCENARIOS

from harness import COMMAND, MIB, execute, flat, line_of

SCRIPT = "torch_leaks.py"
LEAK_RULES = {"only_grows", "kept_graph", "reference_cycle"}


def advice_of(profile, rule):
    assert LEAK_RULES & set(profile.advice) == {rule}
    [advice] = [item for item in profile.process["advice"] if item["rule"] == rule]
    return advice


def line(mark):
    return f"{SCRIPT}:{line_of(SCENARIOS / SCRIPT, mark)}"


def assert_healthy(profile):
    assert profile.process["growth_known"]
    assert [site for site in profile.process["sites"] if "growth" in site] == []
    assert not LEAK_RULES & set(profile.advice)
    assert "Growing" not in profile.text and "Leaked" not in profile.text


@pytest.mark.parametrize(
    ("scenario", "rule"),
    [
        ("keeps_outputs", "only_grows"),
        ("keeps_outputs_with_graphs", "kept_graph"),
        ("retains_graphs", "kept_graph"),
        ("cycles", "reference_cycle"),
        ("cycles_until_exit", "reference_cycle"),
    ],
)
def test_following_the_advice_saves_what_it_promised(real, scenario, rule):
    leaky, mended = (real.run("torch", SCRIPT, scenario, *more) for more in ([], ["mended"]))
    saved = int(leaky.stdout) - int(mended.stdout)
    assert saved == pytest.approx(advice_of(leaky, rule)["saves"], rel=0.25)
    assert "torch_cache" not in leaky.advice
    assert_healthy(mended)


def test_kept_outputs_grow_at_a_site_that_also_frees(real):
    profile = real.run("torch", SCRIPT, "keeps_outputs")
    site = profile.site(only_grows=True)
    assert site["growth"]["per_cycle"] == 1024 * 1024 * 4
    assert 55 * 4 * MIB <= site["growth"]["bytes"] <= 60 * 4 * MIB
    assert line("output") in advice_of(profile, "only_grows")["text"]
    leaks = execute([COMMAND, "report", profile.path, "--leaks"], profile.path.parent).stdout
    assert line("output") in leaks and "pool" not in leaks


def test_the_advice_names_the_line(real):
    graph = advice_of(real.run("torch", SCRIPT, "keeps_outputs_with_graphs"), "kept_graph")
    cycle = advice_of(real.run("torch", SCRIPT, "cycles"), "reference_cycle")
    assert line("forward") in graph["text"] and line("pixels") in cycle["text"]


def test_a_graph_that_fills_the_gpu_in_a_few_steps_is_named(real):
    profile = real.run("torch", SCRIPT, "fills_the_gpu", status=1, SIM_CARD=3072 * MIB)
    assert "kept_graph" in profile.advice


def test_outputs_whose_graphs_were_freed_are_no_kept_graph(real):
    advice_of(real.run("torch", SCRIPT, "keeps_predictions"), "only_grows")


@pytest.mark.parametrize(
    "scenario",
    [
        "trains",
        "one_step",
        "one_forward_pass",
        "only_builds",
        "sorted_batches",
        "cycles_collected_at_once",
    ],
)
def test_a_healthy_program_has_no_leak_in_any_view(real, scenario):
    profile = real.run("torch", SCRIPT, scenario)
    assert_healthy(profile)
    folder = profile.path.parent
    leaks = execute([COMMAND, "report", profile.path, "--leaks"], folder)
    assert "Nothing grows. Nothing leaked." in flat(leaks.stdout)
    check = execute([COMMAND, "check", profile.path, "--max-leaked", 0, "--max-growth", 0], folder)
    assert check.returncode == 0, check.stdout + check.stderr


@pytest.mark.parametrize("name", CATALOG)
def test_no_scenario_of_real_work_grows(real, name):
    profile = real.scenario(name)
    for process in profile.report["processes"]:
        assert process["growth_known"]
        assert [site for site in process["sites"] if "growth" in site] == []
        assert not LEAK_RULES & {advice["rule"] for advice in process["advice"]}
