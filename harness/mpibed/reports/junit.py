"""JUnit XML, with one test for each run."""

from collections import Counter
from xml.etree import ElementTree

from mpibed.reports import builds, matrix
from mpibed.reports.terminal import details
from mpibed.results import Results, Run
from mpibed.support.combinations import label
from mpibed.support.text import excerpt, one_line, printable

_OUTPUT_CHARACTERS = 256 * 1024  # XML parsers refuse very long texts
_TAGS = {"fail": "failure", "error": "error", "skip": "skipped"}


def render(results: Results) -> str:
    runs, faults = results.runs, results.shard_faults
    interrupted = "interrupted" if results.interrupted else ""
    scope = ", ".join(filter(None, [interrupted, matrix.scope(results)]))
    added_tests = 1 if faults else 0  # the test "shards", below
    counts = Counter(run.status for run in runs)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=f"mpibed ({scope})" if scope else "mpibed",
        tests=str(len(runs) + added_tests),
        failures=str(counts["fail"]),
        errors=str(counts["error"] + added_tests),
        skipped=str(counts["skip"]),
        time=f"{sum(run.seconds for run in runs):.3f}",
    )
    suite.extend([_properties(runs), *map(_test, runs)])
    if faults:  # a CI system shows only tests, and would call the suite green
        test = ElementTree.SubElement(suite, "testcase", classname="mpibed", name="shards", time="0")
        ElementTree.SubElement(test, "error", type="shards", message=one_line(" ".join(faults)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _name(run: Run) -> str:
    return one_line(label(run.case, run.target, run.matrix))


def _properties(runs: list[Run]) -> ElementTree.Element:
    """The common schema allows properties in a suite, and not in a test."""
    properties = ElementTree.Element("properties")
    for run in runs:
        predicted, outcome = matrix.prediction_text(run), matrix.outcome_text(run)
        build = [("build", builds.described(run.build))] if run.build else []
        more = [*build, *((f"matrix.{name}", value) for name, value in run.matrix.items())]
        if run.interval:
            more += [("attempts", str(run.attempts)), ("reproductions", str(run.reproductions))]
        if run.seed is not None:
            more.append(("seed", str(run.seed)))
        for key, value in (("title", run.title), ("predicted", predicted), ("outcome", outcome), *more):
            ElementTree.SubElement(
                properties, "property", name=one_line(f"{_name(run)}.{key}"), value=one_line(value)
            )
    return properties


def _test(run: Run) -> ElementTree.Element:
    test = ElementTree.Element(
        "testcase",
        classname=one_line(f"mpibed.{run.backend}") if run.backend else "mpibed",
        name=_name(run),
        time=f"{run.seconds:.3f}",
    )
    if run.status in _TAGS:
        trouble = ElementTree.SubElement(test, _TAGS[run.status], message=one_line(matrix.headline(run)))
        if run.troubled:
            trouble.set("type", matrix.outcome_text(run))
            trouble.text = details(run)
    errors = "\n".join(filter(None, [run.stderr, matrix.passing_stacks(run)]))
    for tag, text in (("system-out", run.stdout), ("system-err", errors)):
        if text:
            ElementTree.SubElement(test, tag).text = printable(excerpt(text, _OUTPUT_CHARACTERS))
    return test
