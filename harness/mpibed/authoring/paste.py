"""Finds the commands, files and programs in a bug report, as people paste one. Nothing in it is executed."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from mpibed.authoring.script import LAUNCHERS, Command, commands, launches

COMPILERS = ("mpicc", "mpicxx", "mpic++", "mpiCC", "mpifort", "mpif90", "mpif77")

_FENCE = re.compile(
    r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(.*?)(?:^[ \t]*\1[`~]*[ \t]*$|\Z)", re.MULTILINE | re.DOTALL
)
_PROMPT = re.compile(
    r"\s*(?:\([\w.-]+\) )?"  # a virtual environment's name
    r"(?:(?:\[[^\]]{1,200}\]|[\w.-]{1,64}@[\w.-]{1,255}(?:[: ]\S{0,200})?) ?[$#%>]"  # [me@host dir]$
    r"|[\w.:~/-]{0,200}[$%] |shell[#>] )\s*"
)
_LAUNCHER = rf"\b(?:{'|'.join(LAUNCHERS)})\b"
_HOST_LINE = re.compile(r"[\w.@-]+(\s+(slots|max[_-]slots|cpu|count)\s*=\s*\d+)*\s*(#.*)?", re.ASCII)
_RANK_LINE = re.compile(r"rank\s+\d+\s*=\s*\S+\s+slot\s*=.*")
_SETTING_LINE = re.compile(r"[a-z]\w*\s*=.*|--?(mca|x) .*|#.*")
_HEREDOC = re.compile(r"cat\b(?=.*>\s*(?P<name>[^\s<]+)).*<<-?\s*['\"]?(?P<mark>\w+)")
_BOILERPLATE = re.compile(
    r"(hi|hello|dear|thank|background information|what version|details of|describe)\b", re.I
)
# What word processors and web pages make of plain characters.
_TYPOGRAPHY = str.maketrans(
    {"\xa0": " ", "\u200b": "", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
    | dict.fromkeys("\u2013\u2014", "--")
    | dict.fromkeys("\u2010\u2011\u2212", "-")
)


@dataclass
class Report:
    title: str | None = None
    issue: str | None = None
    release: str | None = None
    setup: list[str] = field(default_factory=list)  # exports and compiler calls before the first launch
    launches: list[str] = field(default_factory=list)
    guessed: bool = False  # the launch was cut out of a sentence
    named: dict[str, str] = field(default_factory=dict)  # files shown with `cat`
    unnamed: dict[str, str] = field(default_factory=dict)  # by kind: see `kind_of`


def read_report(text: str) -> Report:
    report = Report()
    prose = []
    for block, fenced in _blocks(text):
        kind = kind_of(block) if fenced else None
        if kind and not any(_PROMPT.match(line) for line in block.splitlines()[:1]):
            report.unnamed.setdefault(kind, block)
            continue
        rest = _read_lines(block, report)
        prose += [] if fenced else rest
        for paragraph in _loose_files(rest):
            report.unnamed.setdefault(kind_of(paragraph) or "", paragraph)
    if not report.launches:
        _guess_launch(text, report)
    report.title = _title(prose)
    if issue := re.search(r"https://github\.com/[\w.-]+/[\w.-]+/(issues|pull)/\d+", text):
        report.issue = issue[0]
    if release := re.search(
        r"(?:open[ -]?mpi|ompi)\W{0,4}(?:version\W{0,2})?v?([45]\.\d\.\d+)|\bv([45]\.\d\.\d+)", text, re.I
    ):
        report.release = release[1] or release[2]
    return report


def kind_of(text: str) -> str | None:
    """Tell what a file is: py, c, cpp, f90, hostfile, rankfile or conf."""
    if re.search(r"^\s*(from|import) mpi4py\b", text, re.MULTILINE):
        return "py"
    if re.search(r"^\s*#\s*include\s*[<\"]mpi\.h", text, re.MULTILINE):
        return "cpp" if re.search(r"\bstd::|<iostream>", text) else "c"
    if re.search(r"^\s*(use\s+mpi|include\s+.mpif\.h)", text, re.MULTILINE | re.IGNORECASE):
        return "f90"
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    for kind, pattern in (("rankfile", _RANK_LINE), ("hostfile", _HOST_LINE), ("conf", _SETTING_LINE)):
        if lines and all(map(pattern.fullmatch, lines)):
            # Bare names may as well be the output of `hostname`, so a hostfile with slots is preferred.
            return "hosts" if kind == "hostfile" and "=" not in text else kind
    return None


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the prose and the code fences in turn, saying which is a fence."""
    if re.search(r"^> ?(```|~~~)", text, re.MULTILINE):
        text = re.sub(r"^> ?", "", text, flags=re.MULTILINE)
    position = 0
    for fence in _FENCE.finditer(text):
        yield text[position : fence.start()], False
        yield textwrap.dedent(fence[2]), True
        position = fence.end()
    yield text[position:], False


def _read_lines(block: str, report: Report) -> list[str]:
    """Take the commands, and the files that `cat` shows or writes. Return the other lines."""
    lines = block.split("\n")[::-1]
    rest = []
    while lines:
        raw = lines.pop()
        prompt = _PROMPT.match(raw)
        line = (
            (raw[prompt.end() :] if prompt else raw.strip().removeprefix("> ")).translate(_TYPOGRAPHY).strip()
        )
        if heredoc := _HEREDOC.match(line):
            body = _take_until(lines, re.compile(rf"\s*(> )?{heredoc['mark']}\s*$"))
            report.named[heredoc["name"]] = re.sub(r"^> ?", "", body, flags=re.MULTILINE)
            del lines[-1:]
        elif prompt and (shown := re.fullmatch(r"(?:cat|more|less)\s+(\S+)", line)):
            report.named[shown[1]] = _until_prose(_take_until(lines, _PROMPT))
        elif not _take_command(_whole(line, lines), bool(prompt), report):
            for span in re.findall(r"`+([^`]+)`+", line):
                _take_command(_PROMPT.sub("", span, count=1) if _PROMPT.match(span) else span, False, report)
            rest.append(raw)
    return rest


def _take_until(lines: list[str], end: re.Pattern[str]) -> str:
    taken = []
    while lines and not end.match(lines[-1]):
        taken.append(lines.pop())
    return textwrap.dedent("\n".join(taken)).strip("\n") + "\n"


def _until_prose(shown: str) -> str:
    """Outside a fence nothing marks the end of `cat`'s output, but a list of hosts stops being one."""
    lines = shown.splitlines(keepends=True)
    if kind_of(lines[0]) not in ("hostfile", "hosts", "rankfile"):
        return shown
    fits = [not line.strip() or line.startswith("#") or kind_of(line) is not None for line in lines]
    return "".join(lines[: [*fits, False].index(False)]).rstrip() + "\n"


def _whole(line: str, lines: list[str]) -> str:
    """Join a command's continuation lines, and the body of a loop that it opens."""

    def following() -> str:
        return lines.pop().translate(_TYPOGRAPHY).strip().removeprefix("> ").strip()

    parts = [line]
    in_loop = re.match(r"(for|while|until)\b.*\bdo$", line) and any(
        re.match(r"\s*(> )?done\b", later) for later in lines[-50:]
    )
    while lines and (parts[-1].endswith("\\") or (in_loop and not parts[-1].startswith("done"))):
        parts.append(following())
    return "\n  ".join(parts).removesuffix("\\").rstrip().replace("\n  done", "\ndone")


def _take_command(line: str, prompted: bool, report: Report) -> bool:
    found = commands(line)
    if any(_starts_job(command, prompted) for command in found):
        report.launches.append(line)
    elif found and all(map(_is_setup, found)):
        if not report.launches:
            report.setup.append(line)
    else:
        return prompted
    return True


def _starts_job(command: Command, prompted: bool) -> bool:
    """Tell a launch from `mpirun --version`, and from a sentence such as "mpirun noticed that ..."."""
    if not command.is_launch:
        return False
    first = command.segments[0]
    program = command.words_of(first)
    if not program:
        return bool(first.values("app"))
    return bool(prompted or first.options or re.match(r"\.?/|python|hostname$", program[0].text))


def _is_setup(command: Command) -> bool:
    if not command.words:
        return bool(command.assignments)
    arguments = " ".join(word.text for word in command.words[1:])
    if command.name in COMPILERS:
        return bool(re.search(r"\.(c|cc|cpp|cxx|f|f90)\b", arguments, re.IGNORECASE))
    return bool(re.fullmatch(r"ulimit -\w \w+|unset [A-Z]\w*", f"{command.name} {arguments}"))


def _loose_files(lines: list[str]) -> Iterator[str]:
    """Find a hostfile, a rankfile or an indented program that stands in no fence of its own."""
    for pattern in (_HOST_LINE, _RANK_LINE):
        if found := [line.strip() for line in lines if "=" in line and pattern.fullmatch(line.strip())]:
            yield "\n".join(found) + "\n"
    for indented in re.findall(r"(?:^(?:    |\t).*\n+)+", "\n".join([*lines, ""]), re.MULTILINE):
        if kind_of(indented) in ("py", "c", "cpp", "f90"):
            yield textwrap.dedent(indented).rstrip() + "\n"


def _guess_launch(text: str, report: Report) -> None:
    """Look behind a root prompt, which is also how comments begin, and then inside sentences."""
    text = text.translate(_TYPOGRAPHY)
    for line in re.findall(r"^\s*# (.*)", text, re.MULTILINE):
        _take_command(line, False, report)
    if report.launches:
        return
    for match in re.finditer(rf"(?:\b[A-Z][A-Z_]+\w*=\S+ +)*{_LAUNCHER} +-(?:\\\n|.)*", text):
        line = re.split(r"[.,]?(?:[.,]\s|\s(?:and|but|which|then|it|on|with|hangs|fails)\s|$)", match[0])[0]
        if any(_starts_job(command, False) for command in launches(line)):
            report.launches, report.guessed = [line], True
            return


def _title(prose: list[str]) -> str | None:
    for line in prose:
        words = line.strip(" \t#*>:").replace("`", "")
        if len(words.split()) >= 3 and not _BOILERPLATE.match(words) and "=" not in words:
            return textwrap.shorten(re.split(r"\.(?:\s|$)", words)[0], 90, placeholder=" ...") or None
    return None
