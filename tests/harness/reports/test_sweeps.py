"""The sentence of a sweep is true, its grid keeps hostile text as text, and a rate's interval is exact."""

import math
import random
import re
from itertools import product
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from mpibed.reports import html, junit, markdown, terminal
from mpibed.reports.sweeps import sentence
from mpibed.results import Results
from mpibed.support.rates import Rate
from tests.harness.reports.browser import inspected, needs_chromium
from tests.harness.reports.test_reports import HOSTILE, run_with


def holds(condition, values):
    def clause(text):
        name, negated, listed = re.fullmatch(r"(\w) is (not )?(.*)", text).groups()
        return (values[name] in re.split(", | or ", listed)) != bool(negated)

    return any(all(map(clause, box.split(" and "))) for box in condition.split(", or when "))


def test_a_rule_gives_back_the_outcome_of_every_combination():
    rng, rules = random.Random(5), 0
    for _ in range(400):
        axes = [list("12345")[: rng.randint(1, 5)] for _ in "ABC"]
        deciding, table = rng.sample(range(3), rng.randint(1, 3)), {}
        outcomes = {
            values: table.setdefault(
                tuple(values[at] for at in deciding), rng.choice(["reproduced", "skipped", *["fixed"] * 4])
            )
            for values in product(*axes)
        }
        if rng.random() < 0.5:
            outcomes = dict(rng.sample(sorted(outcomes.items()), len(outcomes) // 2 + 1))
        said = sentence("ABC", outcomes)
        assert ("decide the" in said or said[0].isupper()) == (len(set(outcomes.values())) > 1)
        if "otherwise" in said:
            rules += 1
            *parts, rest = said.partition(": ")[2].split("; ")
            rule = [part.split(" when ", 1) for part in parts]
            for values, outcome in outcomes.items():
                told = [word for word, when in rule if holds(when, dict(zip("ABC", values, strict=True)))]
                assert (told or [rest.removeprefix("otherwise ")]) == [outcome], said
    assert rules > 100


@pytest.mark.parametrize(
    ("is_red", "said"),
    [
        (lambda n, a: False, "no value decides the outcome: fixed in all 60 combinations"),
        (lambda n, a: a == "x", "A decides the outcome: reproduced when A is x; otherwise fixed"),
        (lambda n, a: n > 8, "N decides the outcome: reproduced when N is from 9 to 29; otherwise fixed"),
        (lambda n, a: n % 2, "N decides the outcome, by no short rule: reproduced in 30, fixed in 30"),
    ],
)
def test_wording(is_red, said):
    outcomes = {(str(n), a): "reproduced" if is_red(n, a) else "fixed" for n in range(30) for a in "xy"}
    assert sentence("NA", outcomes) == said


def hostile_sweep():
    runs = [
        run_with(
            HOSTILE, matrix={f"A{HOSTILE}": first, f"B{HOSTILE}": second}, outcome=outcome, status="pass"
        )
        for first, outcome in ((HOSTILE + "y" * 500, "reproduced"), ("2", "fixed"))
        for second in (HOSTILE, "ring")
    ]
    return Results(runs=runs)


def test_hostile_names_and_values_stay_text():
    results = hostile_sweep()
    assert not re.search(r"[\0\r\x07\x9b\u202e]|\x1b(?!\[\d+m)", terminal.summary(results))
    page = MarkdownIt("commonmark").enable("table").render(markdown.render(results))
    assert (page.count("<table>"), re.findall("<(script|img|a|h1)", page)) == (2, [])
    tests = ElementTree.fromstring(junit.render(results).encode()).iter("testcase")
    assert len({test.get("name") for test in tests}) == 4


@needs_chromium
def test_the_grid_in_a_browser(tmp_path):
    script = """
      const links = all(".grid a"), colour = (link) => getComputedStyle(link.firstChild).backgroundColor;
      links[2].click();
      return {
        rows: all(".grid tr").map((row) => row.cells.length),
        cells: links.map((link) => link.textContent.trim()),
        colours: new Set(links.map(colour)).size,
        opened: all("details.run").map((each) => each.open),
        texts: [all(".decides")[0], all(".grid th")[1], all(".grid th")[2], all("#run-0 pre")[1]]
          .map((each) => each.textContent.includes("<script>alert(1)</" + "script>")),
      };
    """
    assert inspected(html.render(hostile_sweep()), script, tmp_path) == {
        "rows": [4, 4, 4],
        "cells": ["reproduced", "reproduced", "passed", "passed"],
        "colours": 2,
        "opened": [False, False, True, False],
        "texts": [True] * 4,
    }


@pytest.mark.parametrize("runs", [1, 5, 20, 60])
def test_the_interval_covers_any_true_rate_19_times_in_20(runs):
    intervals = [Rate(hits, runs).interval for hits in range(runs + 1)]
    for rate in (0.01, 0.2, 0.5, 0.93):
        chances = (
            math.comb(runs, hits) * rate**hits * (1 - rate) ** (runs - hits)
            for hits, (low, high) in enumerate(intervals)
            if low <= rate <= high
        )
        assert sum(chances) >= 0.95
