"""Stacks in each report, with hostile text wherever a program has a say."""

import re
from xml.etree import ElementTree

import pytest

from mpibed.reports import html, junit, markdown, terminal
from mpibed.results import Results, encode, read_results
from mpibed.results.stacks import Frame, RelatedStack, Stack
from tests.harness.reports.browser import inspected, needs_chromium
from tests.harness.reports.test_reports import HOSTILE
from tests.harness.support import made_up_run

PREDICTED = {"predicted": "reproduced", "outcome": "reproduced"}
FAILED = {"outcome": "unexpected", "status": "fail"}

INSPECTION = """
const visible = () => all(".frame").filter((frame) => frame.checkVisibility()).length, before = visible();
page.querySelector(".folded summary").click();
return {
  counts: [before, visible()],
  tags: [...new Set(all(".stack *").map((each) => each.localName))].sort(),
  marked: all(".frame").map((frame) => getComputedStyle(frame).backgroundColor != "rgba(0, 0, 0, 0)"),
  texts: all(".frame b, .stack h4").map((each) => each.textContent),
};
"""


def crashed(text, **fields):
    frames = tuple(
        Frame(
            function=text, file=text, line=number + 1, binary=text, folded=number in (1, 2), own=number == 3
        )
        for number in range(4)
    )
    related = (RelatedStack(text, frames[:1]),)
    stack = Stack(kind="crash", cause="SIGSEGV", detail=text, hosts=("n1",), frames=frames, related=related)
    return made_up_run(stacks=[stack], stack_notes=[text], **fields)


@pytest.mark.parametrize("fields", [PREDICTED, FAILED])
def test_every_report_has_the_stacks(fields, tmp_path):
    results = Results(runs=[crashed("boom", **fields)])
    for render in (terminal.summary, markdown.render, junit.render):
        assert "#3   boom at boom:4" in render(results)
        assert "... 2 frames of the progress engine" in render(results)
    (tmp_path / "r.json").write_text(encode(results))
    assert read_results(tmp_path / "r.json") == results


def test_the_terminal_shows_a_predicted_crash_only_for_one_case():
    one_case = terminal.summary(Results(runs=[crashed("boom", **PREDICTED, target=each) for each in "ab"]))
    assert (one_case.count("#3   boom"), "c on a and 1 other run" in one_case) == (1, True)
    assert "boom" not in terminal.summary(
        Results(runs=[crashed("boom", **PREDICTED, case=each) for each in "ab"])
    )


@pytest.mark.parametrize("fields", [PREDICTED, FAILED])
def test_hostile_names_stay_text(fields):
    results = Results(runs=[crashed(HOSTILE, **fields)])
    assert "\x1b]" not in terminal.summary(results)
    assert not ElementTree.fromstring(junit.render(results)).findall(".//script")
    assert len(re.findall(r"^````", markdown.render(results), re.MULTILINE)) == 2


@needs_chromium
def test_the_stacks_in_a_browser(tmp_path):
    run = crashed(HOSTILE[:120] + "\x1b\u202e" + "y" * 500, **FAILED)
    seen = inspected(html.render(Results(runs=[run])), INSPECTION, tmp_path)
    texts = seen.pop("texts")
    assert seen == {
        "counts": [3, 5],
        "tags": ["b", "details", "div", "h4", "span", "summary"],
        "marked": [False, False, False, True, False],
    }
    assert len(texts) == 7
    assert all("<script>alert(1)</script>" in text and r"\x1b\u202e" in text for text in texts)
