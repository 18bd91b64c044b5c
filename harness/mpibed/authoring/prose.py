"""Reads the sentences of a report: its title, its release, and what they say of a command."""

import re
import textwrap
from collections.abc import Sequence

from mpibed.authoring.script import LAUNCHER, ReportedCommand

_NO_TITLE = re.compile(
    r"(hi|hello|dear|thank|background information|what version|details of|describe|please|note|if you are)\b"
    r"|(from|to|cc|date|sent|operating system\S*|computer hardware|network type):|on .* wrote$|SBATCH|PBS",
    re.IGNORECASE,
)
_RELEASE = re.compile(
    r"(?:open[ -]?mpi|ompi)\W{0,4}(?:version\W{0,2})?v?([45]\.\d\.\d+)|(?:\bv|^)([45]\.\d\.\d+)(?![-\d])",
    re.IGNORECASE | re.MULTILINE,
)
_WORKS = re.compile(r"\b(works?|worked|working|fine|ok|succeeds|passes|workaround)\b", re.IGNORECASE)
_FAILS = re.compile(r"n't|\b(not?|but|never|however|fail|hang|crash|segfault|error|wrong)", re.IGNORECASE)
_SENTENCE_WORD = re.compile(
    r"and|but|which|then|it|on|with|is|was|has|will|does|\w+n't|hangs|fails|works|crashes|gives|segfaults"
)


def title(prose: Sequence[str]) -> str | None:
    """Take an e-mail's subject, or else the first sentence that is the reporter's own."""
    details = next((at for at, line in enumerate(prose) if "Details of the problem" in line), 0)
    subjects = [line for line in prose if line.startswith("Subject:")]
    for line in [*subjects, *prose[details:]]:
        words = re.sub(r"^Subject:(\s*(Re:|Fwd:|\[[^\]]*\]))*", "", line[:400])
        words = re.sub(r"[`*]", "", words).strip(" \t#-:")
        is_text = "=" not in words and not re.search(rf"{LAUNCHER} +-", words)
        if len(words.split()) >= 3 and is_text and not _NO_TITLE.match(words):
            return textwrap.shorten(re.split(r"\.(?:\s|$)", words)[0], 90, placeholder=" ...") or None
    return None


def issue(text: str) -> str | None:
    found = re.search(r"https://github\.com/[\w.-]+/[\w.-]+/(issues|pull)/\d+", text)
    return found[0] if found else None


def release(text: str) -> str | None:
    # The issue template gives examples of its own.
    found = _RELEASE.search(re.sub(r"\(e\.g\.[^()\n]*\)", "", text))
    return (found[1] or found[2]) if found else None


def says_it_works(remark: str) -> bool:
    last = re.split(r"[.!?]\s+", remark.strip())[-1]
    return bool(_WORKS.search(last)) and not _FAILS.search(last)


def end_of_command(line: str, launch: ReportedCommand) -> int:
    """Find where a sentence goes on after the launch that it quotes."""
    words = launch.words_of(launch.segments[-1])
    if words and words[0].text == "echo":  # its arguments may well be plain English
        return len(line)
    for word in words:
        typed = line[word.start : word.stop]
        if _SENTENCE_WORD.fullmatch(typed) or typed == "*/":
            return word.start
        if re.search(r"\w[.,]$", typed):
            return word.stop - 1
    return len(line)
