"""Finds the mistakes in a script's `fault` commands that show without running it."""

import re
import shlex
from collections.abc import Iterator

from mpibed.cluster import Cluster
from mpibed.cluster.faults import parse_fault, split_when
from mpibed.support.errors import Invalid

# Only a line that is one plain command is read here. The others are checked when they run.
_PLAIN_FAULT = re.compile(r"\s*fault\s+[a-z][^$`\\;&|<>(){}*?\[]{0,2000}")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?\s*['\"\\]?(\w+)")
_OWN_FUNCTION = re.compile(r"\bfault\s*\(\)|\bfunction\s+fault\b")


def check_faults(script: str, cluster: Cluster) -> None:
    if "fault" not in script or _OWN_FUNCTION.search(script):
        return
    for line in filter(_PLAIN_FAULT.fullmatch, _command_lines(script)):
        try:
            words = shlex.split(line, comments=True)[1:]
        except ValueError:  # a quoted text goes on in the next line
            continue
        try:
            if "--help" not in words:
                parse_fault(split_when(words)[0], cluster)
        except ValueError as error:
            raise Invalid(("run",), f"`fault {words[0]}`: {error}", line.strip()) from None


def _command_lines(script: str) -> Iterator[str]:
    """Yield the lines that begin a command: none of a here-document, a quoted text or a continued line."""
    lines = iter(script.splitlines())
    quote, continued = "", False
    for line in lines:
        if not (quote or continued):
            yield line
        quote, continued = _open_quote(line, quote), line.endswith("\\")
        if not quote and (document := _HERE_DOCUMENT.search(line)):
            next((each for each in lines if each.strip() == document[1]), None)


def _open_quote(line: str, quote: str) -> str:
    """Return the quotation mark that is still open after a line."""
    for mark in re.findall(r"""\\.|['"]|(?<!\S)#""", line):
        if mark == "#" and not quote:
            break
        if mark == quote or (not quote and mark in "'\""):
            quote = "" if quote else mark
    return quote
