"""Decides whether a case's checks name a failure by its text, and so are about that failure."""

import re
from dataclasses import replace
from functools import cached_property

from mpibed.case.model import Checks
from mpibed.results.evidence import Evidence
from mpibed.support.sections import listed
from mpibed.verdict.patterns import Output

# Texts such as "rank 1" and "Error" occur in the messages of all kinds of failure, and name none of them.
_GENERIC = re.compile(r"(?:\W|\d|rank|node|process|errors?|fail(?:ed|ure)?)*+", re.IGNORECASE)
# A check for the bare name of an MPI function is about that function failing or being absent. A compiler's
# complaint that the program calls it wrongly has the name too, and must not count.
_FUNCTION = re.compile(r"\W*p?mpix?_\w+\W*", re.IGNORECASE)
_MISUSE = re.compile(
    r"(error|warning|note): .*(too (few|many) arg|incompatible|argument \d|expected|convers)"
)


class Wording:
    """The texts and patterns that some checks look for. `lacks` is left out, as it names no failure."""

    def __init__(self, checks: Checks | None, evidence: Evidence, echoed: str) -> None:
        """`echoed` is what the script itself may print."""
        checks = checks or Checks()
        streams = [each for each in (checks.stdout, checks.stderr, checks.output) if each]
        lines = [line for each in streams for text in listed(each.lines) for line in text.splitlines()]
        self._texts = [text for each in streams for text in listed(each.contains)] + list(filter(None, lines))
        self._patterns = [pattern for each in streams for pattern in listed(each.matches)]
        self._evidence = replace(evidence, secrets=())  # a masked line could not be compared with `echoed`
        self._echoed = echoed

    @property
    def looks_for_text(self) -> bool:
        return bool(self._texts or self._patterns)

    def names(self, lines: list[str]) -> bool:
        """Say whether a check looks for something that is particular to these lines of output."""
        if not lines:
            return False
        if any(_names_line(text, line) for text in self._texts for line in lines):
            return True
        output = _output_of("\n".join(lines))
        return any(output.search(each) is not None for each in self._patterns if not _GENERIC.fullmatch(each))

    @cached_property
    def quotes_a_program(self) -> bool:
        """Whether a check looks for something that a program printed, and the script did not just echo."""
        outputs = [Output(self._evidence, name) for name in ("stdout", "stderr")]
        found = [each.find(text) for each in outputs for text in self._texts if text not in self._echoed]
        found += [each.search(pattern) for each in outputs for pattern in self._patterns]
        return any(line is not None and not self._is_echoed(line) for line in found)

    def _is_echoed(self, line: str) -> bool:
        """Whether the script has the line's text. Numbers may differ, as they do for `echo "status $?"`."""
        return all(part.strip() in self._echoed for part in re.split(r"\d+", line))


def _names_line(text: str, line: str) -> bool:
    """Whether a check's text is a telling part of the line, or has several lines of which this is one."""
    if not line.strip():
        return False
    overlaps = text in line or ("\n" in text and line.strip() in text)
    if not overlaps or _GENERIC.fullmatch(text):
        return False
    return not (_FUNCTION.fullmatch(text) and _MISUSE.search(line))


def _output_of(text: str) -> Output:
    return Output(Evidence(0, False, text, ""), "stdout")
