"""Finds which MPI a thread is about, and the releases that are said to have the bug or to be free of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from packaging.version import Version

from mpibed.authoring.reading import remarks
from mpibed.authoring.reading.pieces import Piece
from mpibed.authoring.reading.report import Report, is_background
from mpibed.authoring.reading.thread import Line, Post
from mpibed.support.families import FamilyName

_SERIES: dict[FamilyName, str] = {
    "openmpi": "1.6 1.8 1.10 2.0 2.1 3.0 3.1 4.0 4.1 5.0 5.1 6.0",
    "mpich": "3.0 3.1 3.2 3.3 3.4 4.0 4.1 4.2 4.3 5.0 5.1",
}
_NUMBER = re.compile(
    r"(?<![\d.])(?P<v>(?<![A-Za-z])[vV]\.?)?(?P<series>\d\.\d{1,2})(?:\.(?P<patch>\d{1,2}|[xX*]))?"
    r"(?:[-.]?(?P<pre>(?:rc|a|b)\d{1,2}))?(?!\d|\.\d)"
)
_NAMED = re.compile(
    r"(?i)(?:(?P<openmpi>open[ _-]?mpi|\bompi|\bopenrte)|(?P<mpich>(?<!cray)(?<!cray[ -])\bmpich|\bhydra)"
    r"|(?P<prrte>\bprr?te))"
    r"(?:\W{1,9}(?:version|release|branch|tag|build details)s?\b(?: is)?)*[\W_]{0,24}$"
)
# A number after any other word is that thing's version, as in "gcc 4.1.2".
_UNNAMED = re.compile(
    r"(?i)(?:^|[(,;.]|\b(?:in|on|with|and|or|to|from|since|under|for|of|the|is|as|using|use|used|tried"
    r"|tested|testing"
    r"|but|while|whereas|than|until|before|after|through|also|both|latest|tag|branch|running|vs|it's|was"
    r"|fine))"
    r"(?:\W{0,3}(?:version|release|branch)(?:e?s)?)?[\s`*\"'(:-]{0,6}$"
)
_NEWEST = re.compile(r"(?i)\b(?:main|master|trunk|nightly)\b(?! node| process| program|\s*\()")
_MARKS: dict[FamilyName, re.Pattern[str]] = {
    "openmpi": re.compile(r"(?i:open[ -]?mpi|\bompi|\bprr?te)|-mca |OMPI_MCA|Process received signal"),
    "mpich": re.compile(
        r"(?i:\bmpich|\bhydra)|MPIR_|HYD[TU]?_|\bch[34]\b|error stack|BAD TERMINATION| -(?:ppn|genv) "
    ),
}
_TRACKERS: dict[str, FamilyName] = {
    "open-mpi/ompi": "openmpi",
    "openpmix/prrte": "openmpi",
    "pmodels/mpich": "mpich",
}
_MOST = 12


class Mention(NamedTuple):
    """A release, a whole series such as `v4.1.x`, or with no `version` the development branch."""

    version: Version | None
    is_series: bool
    line: Line

    def __str__(self) -> str:
        return f"{self.version}.x" if self.is_series else str(self.version or "main")


@dataclass
class Build:
    family: FamilyName = "openmpi"
    family_line: Line | None = None
    bad: list[Mention] = field(default_factory=list)  # the one that the report is about comes first
    good: list[Mention] = field(default_factory=list)


def build_in(report: Report, post: Post, url: str | None) -> Build:
    """Read what the author of a post says, with a correction first. Others may tell of a good release."""
    build = _family(report, url)
    own = sorted(report.voice(post), key=lambda each: each not in report.corrections)
    for each in dict.fromkeys([*own, *report.thread.posts]):
        found = [
            mention
            for piece in report.pieces
            if piece.post is each
            for mention in _mentions(piece, build.family)
        ]
        if each is report.first and report.thread.title:
            found += _in_sentence(report.thread.title, Line(report.thread.title, 0), build.family, 1)
        wants_bad = each in own or (each is report.first and not build.bad)
        for weight, works, mention in sorted(found, key=lambda item: -item[0]):
            is_new = str(mention) not in map(str, build.bad + build.good)
            if is_new and works and mention.version:
                build.good.append(mention)
            elif is_new and not works and wants_bad and (weight > 1 or not build.bad):
                build.bad.append(mention)
    build.bad = sorted(build.bad[:_MOST], key=lambda mention: (mention.version is None, mention.is_series))
    build.good = build.good[:_MOST]
    return build


def release_named(text: str) -> tuple[FamilyName | None, Mention] | None:
    """Read what a user types: `5.0.3`, `v4.1.x`, `mpich@4.2.1`."""
    family, _, number = text.lower().rpartition("@")
    found = _NUMBER.fullmatch(number)
    if not found or family not in ("", *_SERIES):
        return None
    named = next((each for each in _SERIES if each == family), None)
    return named, _mention(found, Line(text, 0), named or "openmpi")


def _family(report: Report, url: str | None) -> Build:
    lines = [line._replace(text=line.text[:500]) for line in report.first.lines]
    for tracker, family in _TRACKERS.items():
        if found := next((line for line in lines[:3] if re.search(rf"{tracker}(?![\w/])", line.text)), None):
            return Build(family, found)
        if url and f"/{tracker}/" in url:
            return Build(family)
    votes: dict[FamilyName, list[Line]] = {family: [] for family in _MARKS}
    for line in [Line(report.thread.title or "", 0), *lines]:
        for family, mark in _MARKS.items():
            if (seen := mark.search(line.text)) and remarks.tone_at(line.text, seen.start()) != "works":
                votes[family] += [line] * (5 if re.match(r"#+ W.*version", line.text) else 1)
    family = max(votes, key=lambda each: len(votes[each]))
    return Build(family, next(iter(votes[family]), None))


def _mentions(piece: Piece, family: FamilyName) -> Iterator[tuple[int, bool, Mention]]:
    """Yield each release with the weight of its source, and whether it is said to work."""
    asked = re.search(r"(?i)\bversions?\b", piece.section) and not re.search(
        r"(?i)of PMIx? (are|is)", piece.section
    )
    if piece.kind in ("program", "file") or (piece.kind == "heading" and is_background(piece)):
        return
    if piece.kind in ("prose", "heading"):
        for sentence in remarks.sentences(re.sub(r"\((?:e\.g\.|such as)[^()]*\)", "", piece.text)):
            weight = 4 if asked and piece.kind == "prose" else 1 if is_background(piece) else 3
            for found in _in_sentence(sentence, piece.line, family, weight):
                typed = ".".join(map(str, found[2].version.release[:2])) if found[2].version else "ma"
                line = next((each for each in piece.lines if typed in each.text), piece.line)
                yield found[0], found[1], found[2]._replace(line=line)
        return
    for line in piece.lines[:200]:
        is_answer = re.search(
            r"\(Open ?(MPI|RTE)\)|Open MPI:|MPICH Version|module (load|add)", line.text[:200]
        )
        weight = 4 if asked else 2 if is_answer else 1
        yield from (
            (weight, False, each) for _, _, each in _in_sentence(line.text[:500], line, family, weight)
        )


def _in_sentence(
    text: str, line: Line, family: FamilyName, weight: int
) -> Iterator[tuple[int, bool, Mention]]:
    for found in _NUMBER.finditer(text):
        before = text[max(0, found.start() - 60) : found.start()]
        named = _NAMED.search(before)
        if named and named["prrte"] and family == "openmpi" and found["series"].startswith("3."):
            yield weight - 1, False, Mention(Version("5.0"), True, line)  # the series that has PRRTE 3
        if found["series"] not in _SERIES[family].split() or (named and not named[family]):
            continue
        is_whole = found["patch"] or found["v"] or found["pre"] or weight == 4
        if named or (is_whole and weight > 2 and _UNNAMED.search(before)):
            moved = re.search(
                r"(?i)(?:upgrad|updat|regress|mov|switch|migrat)\w* (?:\w+ )?from\b[^.,]{0,20}$", before
            )
            is_past = moved and not re.search(r"\bto\b", moved[0])
            tone = remarks.tone_at(text, found.start())
            in_path = "/" in before[-12:] and "module" not in before
            yield 1 if in_path else weight, bool(is_past) or tone == "works", _mention(found, line, family)
    newest = _NEWEST.search(text)
    is_meant = newest and (weight == 4 or _NAMED.search(text[: newest.start()][-60:]) or "branch" in text)
    if newest and is_meant and weight > 2 and remarks.tone_at(text, newest.start()) != "works":
        yield weight, False, Mention(None, False, line)


def _mention(found: re.Match[str], line: Line, family: FamilyName) -> Mention:
    patch = found["patch"]
    if patch is None and (family == "mpich" or found["pre"]):  # MPICH calls its 4.1.0 just 4.1
        patch = "0"
    if patch and patch.isdecimal():
        return Mention(Version(f"{found['series']}.{patch}{found['pre'] or ''}"), False, line)
    return Mention(Version(found["series"]), True, line)
