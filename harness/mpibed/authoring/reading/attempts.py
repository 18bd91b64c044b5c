"""Finds each thing that people in a thread ran, with the words around it and its output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from typing import Literal

from mpibed.authoring.reading import listings, messages, remarks, terminal
from mpibed.authoring.reading.pieces import Piece
from mpibed.authoring.reading.report import Report, is_background
from mpibed.authoring.reading.thread import Line

Kind = Literal["launch", "singleton", "compile", "tool", "unlaunched"]

_MOST = 200
_TOOL = re.compile(r"(?:ompi|prte|oshmem)_info|mpi(?:run|exec|vars|chversion)|prte|prterun|prun")
_HARMLESS = re.compile(r"hostname|true|false|echo|date|uptime|uname|pwd|whoami|sleep|ls")
_INSPECTS = re.compile(
    r"ip|ifconfig|lscpu|lstopo.*|hwloc-.*|numactl|ibstat.*|ibv_dev.*|\w+_info|mpichversion|which|ldd|ls"
    r"|uname|git|hostname|env|module|nproc|configure|cat|sinfo|scontrol|route|netstat|ping|nm|ulimit"
)


@dataclass(eq=False)
class Attempt:
    """An `unlaunched` one has no `text`: its piece is a program, or the words that attach one."""

    kind: Kind
    piece: Piece
    text: str
    words: tuple[str, str, str] = ("", "", "")  # its comment, and the sentences before and after it
    outputs: list[Piece] = field(default_factory=list)
    expected: list[Piece] = field(default_factory=list)  # output that it should have given
    status: Line | None = None  # what `echo $?` printed after it
    options: str = ""  # for mpirun, which prose says that the failure needs
    program: str = ""  # the stand-in to launch, where the thread has only words
    score: float = 0
    reasons: list[str] = field(default_factory=list)
    fails: bool = False  # its output shows that
    works: bool = False
    is_workaround: bool = False
    corrects: bool = False

    @property
    def key(self) -> str:
        return " ".join([*self.text.partition(" # ")[0].split(), self.options])

    @property
    def runs_only_tools(self) -> bool:
        """With ranks such as `hostname`, whatever crashes is the launcher."""
        names = [PurePosixPath(words[0].text).name for each in self.piece.launches for words in each.programs]
        return bool(names) and all(_HARMLESS.fullmatch(name) for name in names)

    @property
    def starts_dvm(self) -> bool:
        return self.kind == "tool" and any(each.name == "prte" for each in self.piece.commands)

    def weigh(self, points: float, reason: str = "") -> None:
        self.score += points
        self.reasons += [reason] if reason else []


def typed_in(report: Report) -> list[Attempt]:
    found = list(islice(_typed(report), _MOST))
    runs = {each.piece for each in found if each.kind in ("launch", "singleton")}
    for attempt in found:
        _gather(report, attempt, runs)
    return found


def unlaunched(report: Report, typed: list[Attempt], *, has_attachment: bool) -> Attempt | None:
    """Offer the thread's first program, for want of a command. Its output is whatever its post shows."""
    whole = [each for each in report.of_kind("program") if listings.is_whole(each.language, each.text)]
    linked = {link.line for link in report.links if re.search(rf"{listings.PROGRAM_NAME}|gist\.", link.url)}
    telling = [each for each in report.of_kind("prose") if linked.intersection(each.lines)]
    attached = report.of_kind("prose", post=report.first)[:1] if has_attachment else []
    own = [each for each in (*whole, *telling) if each.post is report.first]
    piece = next(iter(own or attached or whole or telling or report.of_kind("program")), None)
    if piece is None:
        return None
    attempt = Attempt("unlaunched", piece, "", ("", report.lead_in(piece), report.follow_up(piece)))
    attempt.weigh(-0.5, "no failing command is shown for it")
    gather_loose(report, attempt, typed)
    return attempt


def gather_loose(report: Report, attempt: Attempt, typed: list[Attempt]) -> None:
    """Give an attempt with no command the output of its post and of the report, less that of good runs."""
    taken = {
        output for each in typed if each.works for output in each.outputs if output.block == each.piece.block
    }
    for post in dict.fromkeys([attempt.piece.post, report.first]):
        for output in report.of_kind("output", post=post):
            last = next(report.before(output), output)
            if output not in taken and not _answers_a_question(last):
                _file_output(report, attempt, output, last)


def _typed(report: Report) -> Iterator[Attempt]:
    products = {"a.out"} | {PurePosixPath(each.name).stem for each in report.of_kind("program")}
    typed = report.of_kind("command")
    products |= {
        PurePosixPath(each.product).name for piece in typed for each in piece.commands if each.is_compiler
    }
    has_program = bool(report.of_kind("program") or report.links)
    for piece in typed:
        if not piece.commands or terminal.is_directive(piece.text):
            continue
        runs = [each for each in piece.commands if each.words and not each.is_compiler]
        if piece.launches:
            yield Attempt("launch", piece, piece.text)
        elif any(_is_singleton([word.text for word in each.words], products, has_program) for each in runs):
            if not (piece.around and len(piece.text.split()) == 1 and not piece.text.startswith("./")):
                yield Attempt("singleton", piece, piece.text)
        elif any(each.sources for each in piece.commands):
            yield Attempt("compile", piece, piece.text)
        elif (
            any(_TOOL.fullmatch(each.name) or each.is_compiler for each in piece.commands)
            and not piece.around
        ):
            yield Attempt("tool", piece, piece.text)


def _is_singleton(words: list[str], products: set[str], has_program: bool) -> bool:
    name = PurePosixPath(words[0]).name
    if re.fullmatch(r"python[\d.]*", name):
        return has_program and any(word.endswith(".py") and word != "setup.py" for word in words)
    is_tool = re.search(r"configure|autogen|bootstrap|\.(sh|pl|slurm|sbatch)$", name) or _TOOL.fullmatch(name)
    is_path = words[0].startswith("./") and (has_program or name.startswith(("hello", "ring", "osu_")))
    return not is_tool and (name in products or is_path)


def _gather(report: Report, attempt: Attempt, runs: set[Piece]) -> None:
    """Collect the words around an attempt, and the output that follows it before anything else is run."""
    piece = attempt.piece
    attempt.words = (piece.remark, report.lead_in(piece), report.follow_up(piece))
    last = piece
    for each in report.after(piece):
        if each in runs and not (each.around and piece.around and each.around[1].strip(" .:")):
            break
        if each.kind == "command" and attempt.kind in ("compile", "tool") and not each.around:
            break
        is_own_crash = last is piece and messages.crash_in(each.lines)
        if each.kind == "output" and (is_own_crash or not _answers_a_question(last)):
            _file_output(report, attempt, each, last)
            if "echo $?" in last.text and re.fullmatch(r"\s*[12]?\d?\d\s*", each.lines[-1].text):
                attempt.status = each.lines[-1]
        last = each


def _answers_a_question(last: Piece) -> bool:
    asks = any(_INSPECTS.fullmatch(each.name) or "--version" in last.text for each in last.commands)
    return asks and not last.around and not last.launches


def _file_output(report: Report, attempt: Attempt, output: Piece, last: Piece) -> None:
    lead = report.lead_in(output) if last.kind in ("prose", "heading") else ""
    is_failure = messages.shows_failure(output.lines)
    if not is_failure and (remarks.announces_expected(lead) or remarks.tone(lead) == "works"):
        attempt.expected.append(output)
    elif not is_background(output) or is_failure:
        attempt.outputs.append(output)
