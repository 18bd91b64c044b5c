"""Finds each thing that people in a thread ran, and ranks them by how likely each is to show the bug.

The evidence, strongest first: a later correction, a failure in the output, what the words around it say, and
who ran it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Literal

from mpibed.authoring.reading import listings, messages, remarks, terminal
from mpibed.authoring.reading.pieces import Piece
from mpibed.authoring.reading.report import Report, code_spans, is_background
from mpibed.authoring.script import launches

Kind = Literal["launch", "singleton", "compile", "tool", "unlaunched"]

_MOST = 200
_TOOL = re.compile(r"(?:ompi|prte|oshmem)_info|mpi(?:run|exec|vars|chversion)|prte|prterun|prun")
_INSPECTS = re.compile(
    r"ip|ifconfig|lscpu|lstopo.*|hwloc-.*|numactl|ibstat.*|ibv_dev.*|\w+_info|mpichversion|which|ldd|ls"
    r"|uname|git"
    r"|env|module|nproc|configure|cat|sinfo|scontrol|route|netstat|ping|nm|ulimit"
)


@dataclass(eq=False)
class Attempt:
    """An `unlaunched` one has no `text`: its piece is a program, or the words that attach one."""

    kind: Kind
    piece: Piece
    text: str
    words: list[str] = field(default_factory=list)  # what is said just before and after it
    outputs: list[Piece] = field(default_factory=list)
    expected: list[Piece] = field(default_factory=list)  # output that it should have given
    options: str = ""  # for mpirun, which prose says that the failure needs
    score: float = 0
    reasons: list[str] = field(default_factory=list)
    works: bool = False
    is_workaround: bool = False
    corrects: bool = False

    def weigh(self, points: float, reason: str = "") -> None:
        self.score += points
        self.reasons += [reason] if reason else []


def attempts_in(report: Report, *, has_attachment: bool) -> list[Attempt]:
    """List them, the likeliest first. A command that is repeated counts once, where it tells most."""
    found = list(_typed(report))[:_MOST]
    runs = {each.piece for each in found if each.kind in ("launch", "singleton")}
    for attempt in found:
        _gather(report, attempt, runs)
        _weigh_evidence(attempt)
        _weigh_standing(report, attempt)
    original = max(
        (each for each in found if each.piece.post is report.first), key=lambda each: each.score, default=None
    )
    for attempt in found:
        if original and attempt.corrects and not attempt.outputs:
            attempt.outputs, attempt.expected = original.outputs, original.expected
    found = [
        each for each in found if each.kind != "tool" or (each.score > 2 and not is_background(each.piece))
    ]
    found = [each for each in found if each.kind != "compile" or each.score > 2]
    if unlaunched := _unlaunched(report, found, has_attachment):
        found.append(unlaunched)
    found += [varied for attempt in found[:1] for varied in _with_failing_options(report, attempt)]
    distinct: dict[str, Attempt] = {}
    for attempt in sorted(found, key=lambda each: -each.score):
        distinct.setdefault(" ".join([*attempt.text.split(), attempt.options]), attempt)
    return list(distinct.values())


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
    lead, follow = report.lead_in(piece), report.follow_up(piece)
    if piece.around:
        attempt.words = [f"{lead}\0{follow}"]
    else:
        attempt.words = [piece.remark, lead, follow]
    last = piece
    for each in report.after(piece):
        if each in runs and not (each.around and piece.around and each.around[1].strip(" .:")):
            break
        if each.kind == "command" and attempt.kind in ("compile", "tool") and not each.around:
            break
        if each.kind == "output" and not _answers_a_question(last):
            _file_output(report, attempt, each, last)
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


def _tone(attempt: Attempt) -> tuple[remarks.Tone | None, bool]:
    """Give what the words say, and whether they speak of this command alone."""
    if attempt.piece.around:
        sentence = attempt.words[0]
        return remarks.tone_at(sentence.replace("\0", " it "), sentence.index("\0") + 1), True
    remark, lead, follow = attempt.words
    if tone := remarks.tone(remark):
        return tone, True
    before, after = remarks.tone(lead), remarks.tone("".join(remarks.clauses(follow)[:1]))
    # "This hangs: ... Without the option it works" speaks of another command in the end.
    if after == "works" and re.search(r"(?i)\b(if|when|with|without|using|\w+ing)\b|\d\.\d|`", follow):
        after = None
    is_mixed = len({cue.tone for cue in remarks.cues(lead)}) > 1
    if before and (lead.rstrip("*_ ").endswith(":") or not after):
        return before, not is_mixed
    return after, True


def _weigh_evidence(attempt: Attempt) -> None:
    tone, is_clear = _tone(attempt)
    shown = [line for output in attempt.outputs for line in output.lines]
    own = [line for output in attempt.outputs if output.block == attempt.piece.block for line in output.lines]
    fails = messages.shows_compile_error if attempt.kind == "compile" else messages.shows_failure
    if fails(own) or (fails(shown) and tone != "works"):
        attempt.weigh(5, "its output shows a failure")
    elif attempt.kind in ("compile", "tool"):
        says_so = tone == "fails" and re.search(r"(?i)compil|link|build|_info", " ".join(attempt.words))
        attempt.weigh(2 if says_so and (own or attempt.kind == "compile") and attempt.piece.fenced else -9)
        return
    elif tone == "works":
        attempt.works = True
        attempt.weigh(-5 if is_clear else -1, "it is said to work")
    if tone == "fails":
        attempt.weigh(3 if is_clear else 1, "it is said to fail")
    if tone != "fails" and not fails(own) and remarks.offers_workaround(" ".join(attempt.words[:2])):
        attempt.is_workaround = True
        attempt.weigh(-5, "it is offered as a workaround")
    attempt.weigh(0.5 * bool(attempt.outputs))


def _weigh_standing(report: Report, attempt: Attempt) -> None:
    piece = attempt.piece
    lead = report.lead_in(piece)
    is_edit = re.match(r"(?i)\W*(edit|update|correction)\b", lead) and piece.post is report.first
    speaks_of_it = remarks.corrects(lead) or (piece.post in report.corrections and len(piece.post.lines) < 40)
    if not piece.post.author and (is_edit or (speaks_of_it and piece.post is not report.first)):
        if not (attempt.works or attempt.is_workaround or piece.quoted):
            attempt.corrects = True
            attempt.weigh(10 + report.position(piece) / len(report.pieces), "it corrects an earlier one")
    elif piece.post is report.first:
        attempt.weigh(2)
    elif piece.post.author:
        attempt.weigh(-3, f"it is {piece.post.author}'s, not the reporter's")
    if re.search(r"(?<!\S)\.\.\.|\[(?:options|args|\.\.\.)", attempt.text):
        attempt.weigh(-4, "a part of it is left out")
    if piece.post is not report.first and re.search(
        r"_verbose|\b(gdb|valgrind|strace|xterm)\b", attempt.text
    ):
        attempt.weigh(-2, "it only adds diagnostics")
    attempt.weigh(
        -1 * piece.cut - 0.25 * bool(piece.around) - 2 * is_background(piece) - (attempt.kind == "singleton")
    )


def _unlaunched(report: Report, found: list[Attempt], has_attachment: bool) -> Attempt | None:
    """Offer a program of which the thread shows no failing run. Its output is whatever its post shows."""
    whole = [each for each in report.of_kind("program") if listings.is_whole(each.language, each.text)]
    linked = {link.line for link in report.links if re.search(rf"{listings.PROGRAM_NAME}|gist\.", link.url)}
    telling = [each for each in report.of_kind("prose") if linked.intersection(each.lines)]
    piece = next(iter(whole or telling or (report.pieces[:1] if has_attachment else [])), None)
    if piece is None or any(each.score > 0 and each.piece.post is piece.post for each in found):
        return None
    attempt = Attempt("unlaunched", piece, "", [report.lead_in(piece), report.follow_up(piece)], score=-0.5)
    taken = {
        output for each in found if each.works for output in each.outputs if output.block == each.piece.block
    }
    for post in dict.fromkeys([piece.post, report.first]):
        for output in report.of_kind("output", post=post):
            last = next(report.before(output), output)
            if output not in taken and not _answers_a_question(last):
                _file_output(report, attempt, output, last)
    attempt.options = " ".join(_failing_options(report, attempt))
    attempt.reasons.append("no failing command is shown for this program")
    return attempt


def _with_failing_options(report: Report, attempt: Attempt) -> Iterator[Attempt]:
    """Offer a launch again with the options of which prose says that they make it fail."""
    if attempt.kind == "launch" and (options := " ".join(_failing_options(report, attempt))):
        score = 1 if attempt.works else attempt.score - 1
        reasons = [f"`{options}` is said to make it fail"]
        yield replace(attempt, options=options, score=score, reasons=reasons, works=False)


def _failing_options(report: Report, attempt: Attempt) -> Iterator[str]:
    for piece in report.prose(attempt.piece.post):
        for text, sentence, position in code_spans(piece):
            text = terminal.plain(text).strip()
            if not text.startswith("-") or remarks.tone_at(sentence, position) != "fails":
                continue
            if re.search(r"(?i)\b(without|unless|remov\w+|even|regardless|also)\b", sentence):
                continue
            used = {
                (each.name, each.values[:-1]) for typed in launches(attempt.text) for each in typed.options
            }
            used |= {("np", ()), ("prefix", ())}
            for launch in launches(f"mpirun {text}")[:1]:
                is_new = all(
                    each.complete and (each.name, each.values[:-1]) not in used for each in launch.options
                )
                if launch.options and is_new and not launch.programs:
                    yield text
                    return
