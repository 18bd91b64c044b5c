"""Tells what went wrong in an attempt: a crash, an error, a hang or a wrong answer, as checks of a case."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

from mpibed.authoring.reading import messages, placement, remarks
from mpibed.authoring.reading.attempts import Attempt
from mpibed.authoring.reading.messages import ALARMING, Crash, Message
from mpibed.authoring.reading.pieces import Piece
from mpibed.authoring.reading.printed import Printer
from mpibed.authoring.reading.report import Report, code_spans, is_background, line_with
from mpibed.authoring.reading.thread import Line

_MOST = 5
_MOST_LINES = 300  # of a program's output
_STREAMS = ("stdout", "stderr")
_GARBAGE = re.compile(r"-?\d{5,}|0x[0-9a-f]+|-?\d\.\d+[eE][-+]?\d{2,}|\ufffd+")
_LAUNCHER = r"(?:mpirun|mpiexec|prterun|prte)"
_LAUNCHER_CRASH = re.compile(rf"(?i)\b{_LAUNCHER}\W* (?:\w+ )?seg|fault in(?:side)? `?{_LAUNCHER}\b")
_WRONG_ANSWER = r"(?i)\b(?:wrong|incorrect|regression|instead of|expecting|bug|correct result)\b"
_BY_CHANCE = "The wrong value may differ from run to run, or with the number of ranks."
_UNMARKED = "The thread does not mark which line of the output is wrong, so this one is a guess."
_BY_NAME = "The hosts that were printed are taken to be wrong. The case's nodes must have those names."
_VAGUE = "The thread shows no message, so any failure would count. Say what the failure looks like."


class Symptom(NamedTuple):
    summary: str
    line: Line
    checks: dict[str, Any]
    expect: dict[str, Any]
    doubt: str = ""


def symptoms_of(report: Report, attempt: Attempt, sources: Sequence[str]) -> list[Symptom]:
    """List the readings of the failure, the likeliest first. `sources` are the programs that it runs."""
    distinct: dict[str, Symptom] = {}
    reader = _Reader(report, attempt, Printer(sources))
    for symptom in islice(reader.readings(), 10 * _MOST):
        distinct.setdefault(re.sub(r"\d+", "", str(symptom.checks)), symptom)
    return list(distinct.values())[:_MOST] or list(reader.last_resorts())


class _Reader:
    def __init__(self, report: Report, attempt: Attempt, printer: Printer) -> None:
        self._report, self._attempt, self._printer = report, attempt, printer
        self._prose = [each for each in report.prose(attempt.piece.post) if not is_background(each)]
        if not attempt.piece.post.author and attempt.piece.post is not report.first:
            self._prose += [each for each in report.prose(report.first) if not is_background(each)]
        self._outputs = attempt.outputs or self._other_outputs()
        self._shown = [line for output in self._outputs for line in output.lines]
        if not messages.shows_failure(self._shown):
            # The failure is often shown first, and the way to it after.
            earlier = [each for each in self._other_outputs() if messages.shows_failure(each.lines)]
            self._shown += [line for output in earlier[:1] for line in output.lines]
        self._hosts = messages.hosts_in(self._shown) + [attempt.piece.host] * bool(attempt.piece.host)

    def readings(self) -> Iterator[Symptom]:
        shown, crash = self._shown, messages.crash_in(self._shown)
        yield from self._texts(messages.compile_errors(shown), "the compile error")
        said_here = any(map(remarks.says_hang, self._attempt.words))
        said, hangs = list(self._said_crashes()), list(self._hangs())
        # In "segfaults or hangs", the crash is the quicker to check.
        hangs[:0] = [each for each in said if any(each.line == hang.line for hang in hangs)]
        if not crash and (messages.hang_in(shown) or (said_here and not any(messages.errors(shown)))):
            yield from hangs
        right = {line.text.strip() for each in self._attempt.expected for line in each.lines}
        own = [line for line in self._own_lines() if line.text.strip() not in right]
        if crash and crash.signal != "SIGABRT":
            yield from self._crashes(crash)
        yield from self._marked()
        yield from (self._printed(line) for line in own if ALARMING.search(line.text))
        if crash:
            yield from self._crashes(crash)
        yield from self._texts(messages.errors(shown), "the error")
        yield from hangs
        yield from said
        yield from self._status()
        complaints = [each for each in messages.complaints(shown) if each.line.text.strip() not in right]
        yield from self._texts(
            (each for each in complaints if not messages.is_warning(each.text)), "the message"
        )
        yield from (each for each in self._differences() if "jobid" not in each.line.text)
        if not messages.shows_failure(shown):
            yield from self._misplaced()
        yield from self._texts(iter(complaints), "the warning")
        yield from self._said_errors()
        yield from (self._printed(line, guessed=len(own) > 1) for line in own[::-1])

    def _other_outputs(self) -> list[Piece]:
        """Give the output that no launch stands right before, in this post or in the report."""
        report, found = self._report, []
        for post in dict.fromkeys([self._attempt.piece.post, report.first]):
            if post.author != self._attempt.piece.post.author:
                continue
            for output in report.of_kind("output", post=post):
                last = next(report.before(output), output)
                is_loose = last.kind != "command" or last.around or post is not self._attempt.piece.post
                if is_loose and not is_background(output) and output not in self._attempt.expected:
                    found.append(output)
        return found

    def _hangs(self) -> Iterator[Symptom]:
        line = messages.hang_in(self._shown)
        if remarks.says_hang(self._attempt.piece.remark):
            line = self._attempt.piece.line
        said = (each for piece in self._prose for each in piece.lines if remarks.says_hang(each.text[:2000]))
        title = self._report.thread.title or ""
        if line := line or next(said, None) or (Line(title, 0) if remarks.says_hang(title) else None):
            is_to_be_killed = re.search(r"(?i)(?:not|n't) (?:time ?out|kill)", line.text)
            yield Symptom("a hang", line, {"hang": True}, {"exit": "nonzero"} if is_to_be_killed else {})

    def _crashes(self, crash: Crash) -> Iterator[Symptom]:
        kind = self._attempt.kind
        # With no command in the thread, the shell's word is of the program, which the draft launches.
        in_rank = (crash.in_rank or kind == "unlaunched") and not self._attempt.runs_only_tools
        if kind in ("singleton", "tool") or not in_rank:
            yield Symptom(f"the command dies of {crash.signal}", crash.line, {"exit": crash.status}, {})
            return
        checks: dict[str, Any] = {"signal": crash.signal}
        cause = next(messages.errors(self._shown), None) if crash.signal == "SIGABRT" else None
        if cause and (text := self._text(cause, f"{crash.signal} after")):
            yield text._replace(checks=checks | text.checks)
        elif frame := messages.frame_in(self._shown):
            frames = {"frames": {"contains": [frame.text]}}
            yield Symptom(f"{crash.signal} in {frame.text}", frame.line, checks | frames, {})
        yield Symptom(f"{crash.signal}, wherever it comes from", crash.line, checks, {})

    def _misplaced(self) -> Iterator[Symptom]:
        """In a report about placement, the launcher's map or the ranks' host names are the wrong answer."""
        words = [self._report.thread.title or "", *(each.text[:2000] for each in self._prose)]
        if not re.search(placement.SUBJECT, complaint := "\n".join(words)):
            return
        right = [line for each in self._attempt.expected for line in each.lines]
        # With no fence, a map is taken for prose.
        following = takewhile(lambda each: not each.launches, self._report.after(self._attempt.piece))
        unfenced = [line for each in following if each.kind == "prose" for line in each.lines]
        for text, line in placement.misplaced([*self._shown, *unfenced], right, complaint):
            pattern = placement.pattern_of(text)
            checks = {"output": {"matches": [pattern]}}
            yield Symptom(f"the placement '{text}'", line, checks, _without(pattern), _UNMARKED)
        names = [line for each in self._attempt.outputs[:1] for line in each.lines if line.text.strip()]
        texts = [line.text.strip() for line in names]
        if self._attempt.text.endswith(" hostname") and texts and not any(" " in each for each in texts):
            yield Symptom("the ranks' hosts", names[0], {"stdout": {"lines": texts}}, {}, _BY_NAME)

    def _marked(self) -> Iterator[Symptom]:
        """Yield the lines beside which the reporter wrote that they are wrong."""
        for line in self._shown[:_MOST_LINES]:
            text, remark = messages.split_remark(line.text)
            if text.strip() and remarks.marks_wrong(remark) and not remarks.says_hang(remark):
                yield self._printed(line)

    def last_resorts(self) -> Iterator[Symptom]:
        """With no sign of a failure, take prose that says there is one, or output that no other run has."""
        own = [each for each in self._attempt.outputs[:1] if each.block == self._attempt.piece.block]
        others = self._report.of_kind("output", post=self._attempt.piece.post)
        usual = {line.text.strip() for each in others if each not in own for line in each.lines}
        telling = [
            Message(line.text, line) for each in own for line in each.lines if line.text.strip() not in usual
        ]
        wordy = (
            each
            for each in telling[:_MOST_LINES]
            if len(each.text.split()) > 2 and not messages.is_aside(each.text)
        )
        if usual:
            yield from (
                each._replace(doubt=_UNMARKED) for each in islice(self._texts(wordy, "the output"), 1)
            )
        if not own:
            yield from self._said_failure()
        elif not usual and self._printer.prints and any(self._said(_WRONG_ANSWER)):
            values = [line for line in own[0].lines[:_MOST_LINES] if re.search(r"\d", line.text)]
            yield from (self._printed(line, guessed=True) for line in values[-1:])

    def _status(self) -> Iterator[Symptom]:
        """Read what `echo $?` printed. The draft takes that command off, so it is the script's status."""
        if last := self._attempt.status:
            status = min(int(last.text), 255)
            yield Symptom(
                f"the status {status}", last, {"exit": status}, {} if status else {"exit": "nonzero"}
            )

    def _texts(self, found: Iterator[Message], what: str) -> Iterator[Symptom]:
        return filter(None, (self._text(message, what) for message in found))

    def _text(self, message: Message, what: str) -> Symptom | None:
        parts = messages.steady_parts(message.text, self._hosts)[:4]
        if len("".join(parts)) < 8:
            return None
        check = {"contains": parts} if len(parts) == 1 else {"matches": [".*".join(map(_escaped, parts))]}
        expect = {"output": {"lacks": [max(parts, key=len)]}}
        return Symptom(f"{what} '{' ... '.join(parts)}'", message.line, {"output": check}, expect)

    def _own_lines(self) -> list[Line]:
        """Give the distinct lines that the program printed, wherever the post has them."""
        printer = self._printer
        own = [line for line in self._shown[:_MOST_LINES] if printer.form_of(line.text) is not None]
        for piece in self._prose if not own else ():
            own += [line for line in piece.lines if printer.prints_all_of(line.text)]
            for text, sentence, position in code_spans(piece):
                if printer.prints_all_of(text) and not remarks.announces_expected(sentence[:position]):
                    own.append(line_with(piece, text)._replace(text=text))
        return list({line.text.strip(): line for line in own}.values())

    def _differences(self) -> Iterator[Symptom]:
        """Compare the output with what was expected, or else with another run's that has the same form."""
        wrong, right = self._outputs[:1], self._attempt.expected
        others = [
            each
            for each in self._report.of_kind("output", post=self._attempt.piece.post)
            if each not in wrong
        ]
        for outputs in [right] if right else [[each] for each in others[:20]]:
            bad, good = (
                [line for each in side for line in each.lines[:_MOST_LINES]] for side in (wrong, outputs)
            )
            texts = {line.text.strip() for line in bad} & {line.text.strip() for line in good}
            forms = {_form(line.text): line for line in good[::-1] if line.text.strip() not in texts}
            for line in bad:
                other = forms.get(_form(line.text))
                if (
                    other
                    and line.text.strip() not in texts
                    and len(messages.steady_parts(line.text, self._hosts))
                ):
                    yield self._printed(line, other.text.strip(), is_expected=bool(right))

    def _printed(
        self, line: Line, other: str = "", *, guessed: bool = False, is_expected: bool = False
    ) -> Symptom:
        """Make a symptom of a line of output. `other` is the same line from a run without the bug."""
        text = re.sub(r"^\s*\[[^\]]*:\d+\] ", "", messages.split_remark(line.text)[0]).strip()
        text = text.removesuffix("...").removeprefix("...").strip() or text
        pattern = _escaped(text) + r"(?![\d.])" * (text in other)
        for host in self._hosts:
            pattern = re.sub(rf"\b{re.escape(host)}\b", r"\\S+", pattern)
        if ALARMING.search(text):  # it comes only with the bug, whatever its values
            pattern = r"\S+".join(map(_escaped, _GARBAGE.split(text))) if _GARBAGE.search(text) else pattern
        pattern = pattern.replace(r" \.\.\. ", ".*")
        # Fortran pads as each compiler likes, and pasting changes tabs and runs of spaces.
        pattern = re.sub(r"\s+" if self._printer.pads else r"\s{2,}|\t", r"\\s+", pattern)
        if pattern == _escaped(text):
            check, expect = {"contains": [text]}, {"output": {"lacks": [text]}}
            if is_expected and not _GARBAGE.search(other):
                expect["output"]["contains"] = [re.sub(r"^\s*\[[^\]]*:\d+\] ", "", other)]
        else:
            check, expect = {"matches": [pattern]}, _without(pattern)
        doubt = _UNMARKED if guessed or (other and not is_expected) else ""
        if _GARBAGE.search(text) and not ALARMING.search(text):
            doubt = f"{doubt} {_BY_CHANCE}".strip()
        return Symptom(f"the output '{text}'", line, {"output": check}, expect, doubt)

    def _said(self, pattern: str) -> Iterator[tuple[str, Line]]:
        """Yield what prose says of the failure in so many words."""
        title = self._report.thread.title or ""
        comment = (self._attempt.piece.remark, self._attempt.piece)
        for text, piece in [comment, *((each.text, each) for each in self._prose), (title, None)]:
            for sentence in remarks.sentences(text):
                found = re.search(pattern, sentence)
                is_wish = found and remarks.announces_expected(sentence[: found.start()])
                if found and not is_wish and remarks.tone_at(sentence, found.start()) != "works":
                    yield found[0], line_with(piece, found[0]) if piece else Line(title, 0)

    def _said_crashes(self) -> Iterator[Symptom]:
        for _, line in islice(self._said(r"(?i)seg(?:mentation)?[ -]?(?:fault|v\b|violation)|SIGSEGV"), 1):
            # The shell says "core dumped" of the command that it ran, and never of a rank.
            of_launcher = _LAUNCHER_CRASH.search(line.text) or "core dumped" in self._attempt.piece.remark
            yield from self._crashes(Crash("SIGSEGV", line, in_rank=not of_launcher))

    def _said_errors(self) -> Iterator[Symptom]:
        yield from self._texts((Message(*found) for found in self._said(r"\bMPI_ERR_[A-Z_]+")), "the error")
        for piece in self._prose:
            quoted = (
                text for text, _, _ in code_spans(piece) if ALARMING.search(text) and len(text.split()) > 2
            )
            yield from self._texts((Message(text, line_with(piece, text)) for text in quoted), "the message")

    def _said_failure(self) -> Iterator[Symptom]:
        for _, line in islice(
            self._said(r"(?i)\b(?:crash|abort|fail|dies\b|errors (?:in|on|out|with)\b|assert|not compile)"), 1
        ):
            yield Symptom("any failing status", line, {"exit": "nonzero"}, {}, _VAGUE)


def _without(pattern: str) -> dict[str, Any]:
    """Under `output`, a pattern holds if either stream has it, and an empty one lacks anything."""
    return {name: {"matches": [rf"\A(?![\s\S]*{pattern})"]} for name in _STREAMS}


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)  # `re.escape` would mark every space too


def _form(text: str) -> str:
    """Give a line without its values: its first words, less any digits."""
    return " ".join(re.findall(r"[A-Za-z_]+", text)[:2])
