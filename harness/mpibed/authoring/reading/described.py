"""Puts a launch together for a report that shows neither a command nor a program, and only tells of them."""

import re

from mpibed.authoring.reading import attempts, listings, messages, remarks, terminal
from mpibed.authoring.reading.attempts import Attempt
from mpibed.authoring.reading.pieces import Piece
from mpibed.authoring.reading.report import Report, code_spans, is_background
from mpibed.authoring.script import LAUNCHER, launches

_NAMED = re.compile(r"\b(?:osu_[a-z_]+|(?:hello|ring|connectivity)_c)\b")


def described(report: Report) -> Attempt | None:
    """It takes a failure, and a benchmark, any program, options or a hostfile that are said to lead to it."""
    prose = [each for each in report.prose(report.first) if not is_background(each)]
    outputs = report.of_kind("output", post=report.first)
    fails = any(remarks.tone(each.text) == "fails" for each in prose)
    if not prose or not (fails or any(messages.shows_failure(each.lines) for each in outputs)):
        return None
    text = "\n".join([report.thread.title or "", *(each.text for each in prose)])
    options = _options(prose)
    has_hostfile = any(listings.kind_of(each.text) == "hostfile" for each in outputs)
    if has_hostfile and "file" not in options and re.search(r"(?i)(?:host|machine) ?file", text):
        options = f"{options} --hostfile hosts".strip()
    named = _NAMED.search(text)
    if not (named or options or re.search(listings.ANY_PROGRAM, text)):
        return None
    attempt = Attempt("unlaunched", prose[0], "", options=options, program=named[0] if named else "hello_c")
    attempts.gather_loose(report, attempt, [])
    return attempt


def _options(prose: list[Piece]) -> str:
    for text, sentence, position in (span for piece in prose for span in code_spans(piece)):
        text = re.sub(rf"^{LAUNCHER} +| *\.\.\.$", "", terminal.plain(text).strip())
        if not text.startswith("-") or remarks.tone_at(sentence, position) == "works":
            continue
        for launch in launches(f"mpirun {text}")[:1]:
            is_whole = all(each.spec and each.complete for each in launch.options)
            if is_whole and not launch.programs and {each.name for each in launch.options} - {"np", "prefix"}:
                return text
    return ""
