"""What holds for every verdict and every piece of advice."""

import pytest

from harness import MIB


def verdict_of(profile, cause, fatal=True, process=None):
    """Returns the one verdict, once it has this cause, adds up and is on the first screen."""
    [failure] = [f for f in (process or profile.process)["failures"] if "verdict" in f]
    verdict = failure["verdict"]
    assert (verdict["cause"], failure["fatal"]) == (cause, fatal), profile.stderr
    assert sum(verdict["sizes"].values()) == verdict["total"]
    assert min(verdict["sizes"].values()) >= 0
    said = f"Verdict: {cause.replace('_', ' ')}. {verdict['text']}"
    assert said in profile.text
    assert ("ran out of memory" in profile.text) == fatal
    if fatal:
        assert said in profile.text.split("vramtrack: ")[1]
        assert (verdict["remedy"] or "") in profile.text
    return verdict


def in_mib(verdict):
    return {part: size / MIB for part, size in verdict["sizes"].items() if size}


def only_advice(profile, rule):
    [advice] = profile.process["advice"]
    assert advice["rule"] == rule and advice["text"] in profile.text
    return advice


def check_saving(advice, saved):
    """Following the advice has saved what it promised, within a quarter."""
    assert saved == pytest.approx(advice["saves"], rel=0.25)
