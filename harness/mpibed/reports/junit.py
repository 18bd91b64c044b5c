"""JUnit XML, with one test for each run."""

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from mpibed.reports import matrix
from mpibed.reports.terminal import details
from mpibed.results import Run
from mpibed.text import one_line, printable

_OUTPUT_CHARACTERS = 256 * 1024  # XML parsers refuse very long texts
_TAGS = {"fail": "failure", "error": "error", "skip": "skipped"}


def render(runs: Sequence[Run], interrupted: bool) -> str:
    counts = Counter(run.status for run in runs)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="mpibed (interrupted)" if interrupted else "mpibed",
        tests=str(len(runs)),
        failures=str(counts["fail"]),
        errors=str(counts["error"]),
        skipped=str(counts["skip"]),
        time=f"{sum(run.seconds for run in runs):.3f}",
    )
    suite.extend([_test(run) for run in runs])
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _test(run: Run) -> ElementTree.Element:
    test = ElementTree.Element(
        "testcase",
        classname=one_line(f"mpibed.{run.backend}") if run.backend else "mpibed",
        name=one_line(f"{run.case}[{run.target}]"),
        time=f"{run.seconds:.3f}",
    )
    properties = ElementTree.SubElement(test, "properties")
    for name, value in (("title", run.title), ("predicted", run.predicted), ("outcome", run.outcome)):
        ElementTree.SubElement(properties, "property", name=name, value=one_line(value or ""))
    if run.status in _TAGS:
        trouble = ElementTree.SubElement(test, _TAGS[run.status], message=one_line(matrix.headline(run)))
        trouble.text = None if run.status == "skip" else details(run)
    for tag, text in (("system-out", run.stdout), ("system-err", run.stderr)):
        if text:
            ElementTree.SubElement(test, tag).text = printable(matrix.excerpt(text, _OUTPUT_CHARACTERS))
    return test
