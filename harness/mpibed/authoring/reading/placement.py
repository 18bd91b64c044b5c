"""Reads where a launcher says that it put the ranks: the job map, and reports of bindings."""

import re
from collections.abc import Iterator, Sequence

from mpibed.authoring.reading.messages import Message
from mpibed.authoring.reading.thread import Line

SUBJECT = r"(?i)\bbind|\bbound\b|\bmap|\brank(?:-by|file|ing)|\bslots?\b|\bplace|per[ -]node|affinity|\bpin"

_MOST_LINES = 300
# Each takes the part of a line that has no job id, process id or host.
_BINDING = re.compile(
    r"Process rank: \d+ Bound: \S.*|(?:MCW r|R)ank \d+ (?:is not bound|bound to [^:]*(?::\S+)?)"
    r"|process \d+ binding: [01 ]+|Cpus_allowed_list:\s+\S+"
)
_COUNT = re.compile(r"Num slots: \d+\s+Max slots: \d+\s+(Num procs: \d+)")
_ABOUT_COUNTS = re.compile(
    r"(?i)per[ -]?node|by[ -]?node|(?<!\S)-N\b|\b(?:same|first|one|single) (?:node|host)"
)


def misplaced(wrong: Sequence[Line], right: Sequence[Line], complaint: str) -> Iterator[Message]:
    """Yield what a good run does not report, the likeliest first. Rank 0 is seldom the wrong one."""
    usual = {each.text for pattern in (_BINDING, _COUNT) for each in _reports(pattern, right)}
    bindings, counts = _reports(_BINDING, wrong), _reports(_COUNT, wrong)
    bindings.sort(key=lambda each: bool(re.search(r"(?:ank:?|process) 0\b", each.text)))
    kinds = (counts, bindings) if _ABOUT_COUNTS.search(complaint) else (bindings, counts)
    for reports in kinds:
        yield from [each for each in reports if each.text not in usual][:1]


def pattern_of(text: str) -> str:
    """Later releases of 5.0 write `core:L2` for `core:2`, and `Rank` for `MCW rank`."""
    pattern = r"\s+".join(map(re.escape, text.split())).replace(r"\-", "-")
    pattern = re.sub(r"^(?:MCW\\s\+r|R)ank", "[Rr]ank", pattern)
    return re.sub(r"(core|hwt):L?", r"\1:L?", pattern) + r"(?![\d,-])" * text[-1].isdecimal()


def _reports(pattern: re.Pattern[str], lines: Sequence[Line]) -> list[Message]:
    found = ((pattern.search(line.text[:500]), line) for line in lines[:_MOST_LINES])
    return [Message(each[each.lastindex or 0].strip(), line) for each, line in found if each]
