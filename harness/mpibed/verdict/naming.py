"""Decides whether a case's checks name a failure by its text, and so are about that failure."""

from dataclasses import replace
from functools import cached_property

from mpibed.case.model import Checks
from mpibed.results.evidence import Evidence
from mpibed.support.sections import listed
from mpibed.verdict.patterns import Output


class Wording:
    """The texts that some checks look for. What they only want absent does not name anything."""

    def __init__(self, checks: Checks | None, evidence: Evidence, script: str) -> None:
        streams = [each for each in (checks.stdout, checks.stderr, checks.output) if each] if checks else []
        lines = [
            line for each in streams for text in listed(each.lines) for line in text.splitlines() if line
        ]
        self._texts = [text for each in streams for text in listed(each.contains)] + lines
        self._patterns = [pattern for each in streams for pattern in listed(each.matches)]
        self._evidence = replace(evidence, secrets=())
        self._script = script

    @property
    def any(self) -> bool:
        return bool(self._texts or self._patterns)

    def names(self, lines: list[str]) -> bool:
        """Say whether a check looks for something in these lines of output."""
        if any(line.strip() in text for line in lines for text in self._texts if "\n" in text):
            return True
        return bool(lines and self._finds(Output(Evidence(0, False, "\n".join(lines), ""), "stdout")))

    @cached_property
    def quotes_a_program(self) -> bool:
        """Whether a check looks for a line that a program printed, and that the script did not just echo."""
        found = (line for name in ("stdout", "stderr") for line in self._finds(Output(self._evidence, name)))
        return any(line.strip() not in self._script for line in found)

    def _finds(self, output: Output) -> list[str]:
        found = [*map(output.find, self._texts), *map(output.search, self._patterns)]
        return [line for line in found if line is not None]
