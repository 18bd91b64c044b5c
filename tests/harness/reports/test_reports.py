"""Every report: what it shows, and that hostile text stays text in it."""

import html as entities
import random
import re
from itertools import combinations
from xml.etree import ElementTree

import msgspec
from markdown_it import MarkdownIt

from mpibed import results
from mpibed.reports import drawing, html, junit, markdown, terminal
from mpibed.reports.explanation import explain
from mpibed.reports.matrix import entry_text, matrix_of
from mpibed.results import (
    Bid,
    CheckResult,
    CoreLayout,
    Decision,
    NicLayout,
    NodeLayout,
    Results,
    Run,
    Variable,
)
from tests.harness.reports.browser import inspected, needs_chromium

HOSTILE = (
    "</pre></title></svg>\"'><script>alert(1)</script><img src=x onerror=alert(1)> ]]> &lt; {{ 7*7 }}\n"
    "```\n# h | [bold]a[/bold] ![i](http://example.org/x) **b** `c` @name "
    "\0 \x1b]0;t\x07\x1b[2J \x9b \r \u202e"
)


def run_with(text="x", **changes):
    """A failed run that has `text` wherever a case or a program has a say."""
    cores = [CoreLayout(cpu // 2, cpu // 2, [cpu]) for cpu in range(4)]
    run = Run(
        **dict.fromkeys(["case", "target", "stdout", "stderr", "reason", "title", "script", "rerun"], text),
        issue=f"javascript:{text}",
        hang_report=f"waits {text}",
        backend="local",
        attempts=1,
        predicted="fixed",
        outcome="unexpected",
        status="fail",
        expect=[CheckResult(text, text, text, False)],
        ranks=[
            {"rank": 0, "host": text, "cpus": [3], "nic": text},
            {"rank": 1, "host": text, "cpus": [0, 1, 2, 3]},
        ],
        layout=[NodeLayout(text, cores, [NicLayout(text, "efa", "10.0.0.1/8", [1])])],
        decisions=[Decision([0], text, text, [Bid(text, 5, text)], [text], text)],
        variables={text: Variable(text, text)},
    )
    return msgspec.structs.replace(run, **changes)


def three_runs(text):
    linked = run_with(text, status="error", issue=f"https://example.org/{text}")
    return [run_with(text), linked, run_with(text, status="skip", outcome="skipped")]


def three_results(text):
    return Results(runs=three_runs(text), interrupted=True)


def tags(page):
    return re.findall(r"<(/?[A-Za-z][\w-]*)", page)


def has_controls(text):
    return re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", text)


def test_the_terminal_gets_no_escape_but_our_colours():
    runs = three_runs(HOSTILE)
    text = terminal.summary(Results(runs=runs)) + terminal.progress_line(runs[0], 1, 3)
    assert not has_controls(re.sub(r"\x1b\[\d+m", "", text))
    assert r"\x00 \x1b]0;t\x07\x1b[2J \x9b \r \u202e" in text
    assert "[bold]a[/bold]" in text


def test_junit_stays_well_formed_whatever_the_text():
    rng = random.Random(1)
    noise = "".join(map(chr, [*range(256), 0xFFFE, 0xD800, *rng.sample(range(0x110000), 500)]))
    tests = ElementTree.fromstring(junit.render(three_results(HOSTILE + noise)).encode()).findall(
        "*/testcase"
    )
    assert [test[0].tag for test in tests] == ["failure", "error", "skipped"]
    assert "<script>alert(1)</script>" in tests[0].findtext("system-out")


def test_markdown_has_the_same_structure_whatever_the_text():
    plain, hostile = (
        MarkdownIt("js-default").render(markdown.render(three_results(t))) for t in ("x", HOSTILE)
    )
    assert tags(hostile) == tags(plain)
    assert {"table", "h3", "pre", "li"} <= set(tags(plain))
    assert "![i](http://example.org/x) **b** `c`" in entities.unescape(hostile.partition("</table>")[0])
    source = markdown.render(three_results(HOSTILE))
    assert not has_controls(source)
    assert not re.search("<|http:|@name", source.partition("```")[0])


def test_html_has_the_same_structure_whatever_the_text():
    plain, hostile = (html.render(three_results(text)) for text in ("x", HOSTILE))
    assert tags(hostile) == tags(plain)
    assert not has_controls(hostile)
    assert 'href="javascript' not in hostile
    assert not re.search(r"<script|<link|src=|url\(|@import", plain)


def test_json_keeps_the_text_exactly(tmp_path):
    (tmp_path / "r.json").write_text(results.encode(three_results(HOSTILE)))
    assert results.read_results(tmp_path / "r.json") == three_results(HOSTILE)


def test_default_red_targets_share_a_column_and_back_ends_share_a_cell():
    passed = {"status": "pass", "outcome": "reproduced"}
    runs = [run_with(case=case, target=f"python+{case}", **passed) for case in "ab"]
    runs += [run_with(case="b", target="system", backend=name) for name in ("local", "docker")]
    columns, rows = matrix_of(runs)
    assert columns == ["python+DEFECT", "system"]
    assert {case: [list(map(entry_text, cell)) for cell in cells] for case, cells in rows.items()} == {
        "a": [["reproduced (a)"], []],
        "b": [["reproduced (b)"], ["FAIL: unexpected (local)", "FAIL: unexpected (docker)"]],
    }


def test_an_error_that_strikes_every_run_is_told_once():
    runs = [
        run_with(case=case, status="error", outcome="error", reason="no engine", layout=[]) for case in "abc"
    ]
    assert terminal.summary(Results(runs=runs)).count("no engine") == 1


def test_long_output_keeps_its_start_and_its_end():
    text = terminal.details(run_with(stdout=f"first{'.' * 100_000}last", cut=["stdout"]))
    assert re.search(r"(?s)stdout \(cut at the limit\):\n\| first.*96,009 characters left out.*last", text)
    assert len(text) < 5000


def test_ranks_are_drawn_on_their_cores_and_nics():
    (picture,) = drawing.drawings(run_with("hs0"))
    busy = [(box.style, box.lines) for box in picture.boxes if "busy" in box.style]
    assert busy == [("core busy nic0", ["3", "r0"]), ("nic busy nic0", ["hs0", "not measured", "r0"])]
    assert picture.boxes[0].lines == ["hs0: unbound ranks 1"]


def test_the_nic_that_carried_the_data_is_shown_as_used_though_no_rank_chose_it():
    nics = [NicLayout("eth0", "ethernet", "", [0], 0), NicLayout("eth1", "ethernet", "", [0], 3 << 20)]
    layout = [NodeLayout("n1", [CoreLayout(0, 0, [0])], nics)]
    run = run_with(layout=layout, ranks=[{"rank": 0, "host": "n1", "cpus": [0], "nic": None}])
    styles = {box.lines[0]: box.style for box in drawing.drawings(run)[0].boxes if box.lines}
    assert ("idle" in styles["eth0"], "loaded" in styles["eth1"]) == (True, True)
    assert re.findall(r"NIC (eth.) .*: (.*)", explain([run])) == [
        ("eth0", "sent nothing"),
        ("eth1", "sent 3.0 MiB"),
    ]


def test_junit_has_only_what_the_common_schema_allows():
    (suite,) = ElementTree.fromstring(junit.render(three_results("x")).encode())
    assert [child.tag for child in suite] == ["properties", *["testcase"] * 3]
    allowed = {"failure", "error", "skipped", "system-out", "system-err"}
    assert {child.tag for test in suite[1:] for child in test} <= allowed


def test_nothing_in_a_drawing_overlaps_or_sticks_out():
    rng = random.Random(2)
    for _ in range(30):
        groups = rng.randint(1, 9)
        cores = [CoreLayout(0, rng.randrange(groups), [cpu]) for cpu in range(rng.randint(1, 80))]
        nics = [
            NicLayout(f"e{n}", "efa", "", rng.choices(range(groups), k=rng.randint(1, 2))) for n in range(7)
        ]
        (picture,) = drawing.drawings(run_with(layout=[NodeLayout("x", cores, nics)]))
        cells = [box for box in picture.boxes if box.style.startswith(("core", "nic"))]
        assert len(cells) == len(cores) + len(nics)
        assert all(b.x + b.width <= picture.width and b.y + b.height <= picture.height for b in picture.boxes)
        for a, b in combinations(cells, 2):
            assert (
                a.x + a.width <= b.x or b.x + b.width <= a.x or a.y + a.height <= b.y or b.y + b.height <= a.y
            )


@needs_chromium
def test_the_page_in_a_browser(tmp_path):
    runs = [*three_runs(HOSTILE + "y" * 500), run_with(status="pass", outcome="fixed")]
    script = """
      const passed = page.querySelector("#run-3").parentElement, before = passed.open;
      page.querySelector('.matrix a[href="#run-3"]').click();
      return {
        opened: [before, passed.open],
        cores: all("#run-3 svg .core rect").filter((rect) => rect.getBoundingClientRect().width > 10).length,
        texts: all("#run-0 pre").map((pre) => pre.textContent),
      };
    """
    seen = inspected(html.render(Results(runs=runs)), script, tmp_path)
    texts = seen.pop("texts")
    assert seen == {"opened": [False, True], "cores": 4}
    assert len(texts) == 5
    assert all("<script>alert(1)</script>" in text and r"\x00 \x1b" in text for text in texts)
