"""Finds the commands, files and programs in a bug report, as people paste one. Nothing in it is executed."""

import html
import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from mpibed.authoring import contents, prose
from mpibed.authoring.script import LAUNCHER, ReportedCommand, commands, spelled_out
from mpibed.support import limits
from mpibed.support.errors import UsageError
from mpibed_runtime.public import COMPILERS

_PROSE_COLUMNS = 2000
_MOST_SPANS = 20  # of inline code in one line
_MOST_JOINED = 200  # lines of a loop or of a quoted text
_FENCE = re.compile(
    r"^[ \t]*(`{3,}+|~{3,}+)([^`\n]*)\n(.*?)(?:^[ \t]*\1[`~]*[ \t]*$|\Z)", re.MULTILINE | re.DOTALL
)
_COMMAND_START = (
    rf"(?:\S{{0,200}}/|\$\(which |`which )?(?:{LAUNCHER}(?:\.\w+)?[)`]?\s|mpi(?:cc|CC|cxx|c\+\+|f\w+) )"
    r"|(?:export|setenv|unset) [A-Za-z_]|ulimit -|[A-Z_][A-Z0-9_]*_\w+=|cat \S+$|cat .*<<"
)
_PROMPT = re.compile(
    r"\s*+(?:\([\w.-]+\) )?"  # a virtual environment's name
    r"(?:(?:\[[^\]]{1,200}\]|[\w.-]{1,64}+@[\w.-]{1,255}+(?:[: ]\S{0,200})?) ?[$#%>]"  # [me@host dir]$
    r"|[\w.:~/-]{0,200}+[$%][ \t]|shell[#>] "
    # Any other prompt, or a bullet, is known by the command after it.
    rf"|(?:(?!#|.{{0,120}}{LAUNCHER}\s.*[$#%>] +(?:{_COMMAND_START}))[^`'\"=]{{0,120}}?"
    rf"[$#%>\u276f\u279c\u2717\xbb]|[-+*]|\d\.) *(?={_COMMAND_START}))\s*"
)
_MAY_BE_COMMAND = re.compile(
    rf"{LAUNCHER}(?:\.\w+)?[)`\"]?\s|^(?:\S*/)?mpi[cCf]|^(?:export |ulimit |unset |[\w]+=|\"?\$[{{A-Za-z])"
)
_HEREDOC = re.compile(r"cat\b(?=[^>]*>\s*(?P<name>[^\s<]+)).*<<-?\s*['\"]?(?P<mark>\w+)")
_CLAUSE_END = re.compile(r"[,.;] |`")
_CLOSING = {"'": "'", '"': '"', "(": ")"}
_SHELL_SCRIPT = re.compile(r"#!.{0,40}sh\b")
_TEMPLATE_EXAMPLE = re.compile(r"mpirun -np? 2 \./hello_world")
# What word processors and web pages make of plain characters.
_TYPOGRAPHY = str.maketrans(
    {"\xa0": " ", "\u200b": "", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
    | dict.fromkeys("\u2013\u2014", "--")
    | dict.fromkeys("\u2010\u2011\u2212", "-")
)


class PastedLaunch(NamedTuple):
    text: str
    setup: int  # how many lines of `Report.setup` came before it
    works: bool  # the report offers it as a contrast, and not as the bug
    guessed: bool  # it was cut out of a sentence


@dataclass
class Report:
    text: str
    title: str | None = None
    issue: str | None = None
    release: str | None = None
    setup: list[str] = field(default_factory=list)  # variables, limits and compiler calls
    launches: list[PastedLaunch] = field(default_factory=list)  # the likeliest to show the bug comes first
    named: dict[str, str] = field(default_factory=dict)  # files shown with `cat`
    unnamed: dict[str, str] = field(default_factory=dict)  # by `contents.kind_of`
    programs: list[tuple[str, str]] = field(default_factory=list)  # language and text


def read_report(text: str) -> Report:
    if text.count("\n") > limits.REPORT_LINES:
        raise UsageError(
            f"the report passes the limit of {limits.REPORT_LINES:,} lines; leave out its long logs"
        )
    text = _without_markup(text)
    reader = _ReportReader(text)
    # A root prompt, `# `, looks like a comment. It is read as a prompt only if nothing else was found.
    if not (reader.report.launches or reader.report.programs):
        prompted = re.sub(rf"(?m)^[ \t]*# (?={_COMMAND_START})", "$ ", text)
        reader = reader if prompted == text else _ReportReader(prompted)
    if not reader.report.launches:
        reader.guess()
    report = reader.report
    report.title = prose.title(reader.sentences)
    report.issue = prose.issue(text)
    report.release = prose.release(text)
    report.launches.sort(key=lambda launch: (launch.works, launch.guessed))
    return report


def _without_markup(text: str) -> str:
    """Take off colours, e-mail quoting (which is also the shell's second prompt) and a web page's `<pre>`."""
    text = re.sub(r"(?m)\x1b\[[\d;]*[mK]|^(?:> ?)++", "", text)
    return html.unescape(re.sub(r"(</?(pre|code)>)+", "\n```\n", text)) if "<pre>" in text else text


def _blocks(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield the prose and the code fences in turn, each fence with its tag."""
    position = 0
    for fence in _FENCE.finditer(text):
        yield text[position : fence.start()], None
        yield textwrap.dedent(fence[3]), fence[2].strip().lower()
        position = fence.end()
    yield text[position:], None


class _ReportReader:
    """Fills in a report, line by line."""

    def __init__(self, text: str) -> None:
        self.report = Report(text)
        self.sentences: list[str] = []
        self._variables: dict[str, str] = {}
        self._budget = limits.COMMAND_BYTES
        self._remark = ""  # the last thing said before the current line
        for block, tag in _blocks(text):
            self._lines = block.split("\n")[::-1]  # reversed, so that `pop` gives the next line
            self._fenced = tag is not None
            if not (self._fenced and self._take_whole(block, tag or "")):
                self._read_lines()

    def guess(self) -> None:
        """Look inside sentences and programs, and behind wrappers such as `salloc`."""
        text = self.report.text.translate(_TYPOGRAPHY)
        self._remark = ""
        for match in re.finditer(
            rf"(?:\b[A-Z][A-Z_]\w{{0,99}}=\S{{1,200}} +){{0,9}}{LAUNCHER} +-(?:\\\n|.)*", text
        ):
            closing = _CLOSING.get(text[match.start() - 1 : match.start()], "\0")
            if self._take_command(match[0].partition(closing)[0], prompted=False, loose=True):
                self.report.launches = [each._replace(guessed=True) for each in self.report.launches]
                return

    def _take_whole(self, block: str, tag: str) -> bool:
        """Take a fence that holds one file and nothing else."""
        language = contents.language_of(block) or contents.FENCE_TAGS.get(tag)
        lines = block.splitlines()[:1] if tag in contents.FENCE_TAGS else block.splitlines()
        if any(map(_is_command_line, lines)):
            return False
        kind = None
        if language and not block.startswith("Traceback"):
            self.report.programs.append((language, block))
        elif kind := contents.kind_of(block):
            self.report.unnamed.setdefault(kind, block)
        return bool(language or kind)

    def _read_lines(self) -> None:
        rest = []
        while self._lines:
            raw = self._lines[-1]
            if contents.PROGRAM_START.match(raw):
                program = self._take_file()
                if language := contents.language_of(program):
                    self.report.programs.append((language, program))
            elif self._is_announced_host(raw):
                self.report.unnamed.setdefault("hosts", self._take_until(_is_not_host))
                self._remark = ""
            elif self._lines.pop().strip() and not self._read_line(raw):
                rest.append(raw.strip())
                if not self._fenced or rest[-1].startswith("#"):  # in a fence, other lines are output
                    self._remark = raw[-200:]
        if not self._fenced:
            self.sentences += rest
        for kind, pattern in (("hostfile", contents.HOST_LINE), ("rankfile", contents.RANK_LINE)):
            if found := [line for line in rest if "=" in line and pattern.fullmatch(line)]:
                self.report.unnamed.setdefault(kind, "\n".join(found) + "\n")

    def _is_announced_host(self, line: str) -> bool:
        """Outside a fence, only a line such as "My hostfile:" tells a list of names from other words."""
        return bool(re.search(r"(?i)(host|machine) ?file.*:\s*$", self._remark)) and not _is_not_host(line)

    def _read_line(self, raw: str) -> bool:
        """Take a command, or a file that `cat` shows or writes. Return false for any other line."""
        prompt = _PROMPT.match(raw[:_PROSE_COLUMNS])
        line = raw[prompt.end() if prompt else 0 :].translate(_TYPOGRAPHY).strip()
        if heredoc := _HEREDOC.match(line[:_PROSE_COLUMNS]):
            text = self._take_until(lambda each: each.strip() == heredoc["mark"])
            del self._lines[-1:]
            self._keep_file(heredoc["name"], text)
        elif prompt and (shown := re.fullmatch(r"(?:cat|more|less)\s+(\S+)", line)):
            self._keep_file(shown[1], self._take_file(shown=True))
        elif not self._take_command(self._whole(line, bool(prompt)), bool(prompt), not self._fenced):
            self._read_spans(line[:_PROSE_COLUMNS])
            return bool(prompt)
        return True

    def _read_spans(self, line: str) -> None:
        """Take the commands in inline code, each with the clause that it stands in."""
        for span in islice(re.finditer(r"`++([^`]+)`+", line), _MOST_SPANS):
            before, after = line[: span.start()][-80:], line[span.end() :][:80]
            self._remark = _CLAUSE_END.split(before)[-1] + _CLAUSE_END.split(after, 1)[0]
            self._take_command(span[1].removeprefix("$ "), prompted=False, loose=False)

    def _take_until(self, ends: Callable[[str], bool]) -> str:
        taken = []
        while self._lines and not ends(self._lines[-1]):
            taken.append(self._lines.pop())
        return textwrap.dedent("\n".join(taken)).strip("\n") + "\n"

    def _take_file(self, shown: bool = False) -> str:
        """Take lines up to the next command or sentence. In a shell script only a prompt is a command."""
        first = self._lines[-1] if self._lines else ""
        is_command = _PROMPT.match if _SHELL_SCRIPT.match(first) else _is_command_line
        first = first[:_PROSE_COLUMNS]
        start = len(self._lines)

        def ends(line: str) -> bool:
            # A program always has its first line. A file that `cat` shows may be empty.
            if not shown and len(self._lines) == start:
                return False
            return bool(is_command(line)) or (not self._fenced and contents.ends_file(line, first))

        return self._take_until(ends)

    def _keep_file(self, name: str, text: str) -> None:
        self.report.named[name] = text
        if _SHELL_SCRIPT.match(text) and re.search(LAUNCHER, text):  # a job script: read its commands too
            self._spend(len(text))
            self._lines += text.split("\n")[::-1]

    def _whole(self, line: str, prompted: bool) -> str:
        """Join a command's continuation lines, the body of a loop that it opens, and a quoted text."""
        lines, parts = self._lines, [line]
        while lines and parts[-1].endswith("\\"):
            parts.append(lines.pop().translate(_TYPOGRAPHY).strip().removeprefix("> ").strip())
        line = "\n  ".join(parts).removesuffix("\\").rstrip()
        if re.match(r"(for|while|until)\b.*\bdo$", line):
            closing = r"^[ \t]*done\b"
        elif (prompted or self._fenced) and (quote := re.search(r" -c +(['\"])(?!.*\1)", line[-200:])):
            closing = quote[1]
        else:
            return line
        self._spend(_MOST_JOINED)
        ahead = "\n".join(lines[: -_MOST_JOINED - 1 : -1])
        found = re.search(closing, ahead, re.MULTILINE)
        count = ahead.count("\n", 0, found.end()) + 1 if found else 0
        return "\n".join([line, *(lines.pop() for _ in range(count))])

    def _spend(self, size: int) -> None:
        """Count text that is read as commands, which is slow, against the limit."""
        self._budget -= size
        if self._budget < 0:
            raise UsageError(
                f"the commands in the report pass the limit of {limits.COMMAND_BYTES // 1024} KiB; "
                "keep those that show the bug"
            )

    def _take_command(self, line: str, prompted: bool, loose: bool) -> bool:
        """Keep a line if it is a launch or a part of the set-up, and say whether it was.

        `loose` is for a line in no fence, which a mailer may have wrapped or a sentence may continue.
        """
        line = re.sub(r"^setenv (\w+) +", r"export \1=", line)
        is_sentence = loose and not prompted and re.match(r"(I|[A-Z][a-z']+)[ ,:;]", line)
        if is_sentence or not _MAY_BE_COMMAND.search(line):
            return False
        self._spend(len(line) + 32)
        line = spelled_out(re.sub(r"<([A-Za-z][\w-]*)>", r"\1", line), self._variables)
        found = commands(line, self._variables)
        if sum(len(command.words) for command in found) > limits.COMMAND_WORDS:
            raise UsageError(f"a command in the report passes the limit of {limits.COMMAND_WORDS:,} words")
        whole = line
        if loose and found and found[-1].is_launch:
            if _is_unfinished(found[-1]) and self._lines and self._lines[-1].strip():
                wrapped = self._lines.pop().translate(_TYPOGRAPHY).strip()
                return self._take_command(f"{line} {wrapped}", prompted, loose)
            if not prompted:
                line = line[: prose.end_of_command(line, found[-1])].rstrip()
                found = commands(line, dict(self._variables))
        if any(_starts_job(command, prompted) for command in found):
            remark = line.partition(" # ")[2] or self._remark
            works = prose.says_it_works(remark) or bool(_TEMPLATE_EXAMPLE.fullmatch(line))
            self.report.launches.append(PastedLaunch(line, len(self.report.setup), works, line != whole))
            self._remark = ""
        elif found and all(map(_is_setup, found)):
            self.report.setup.append(line)
        else:
            return False
        return True


def _is_not_host(line: str) -> bool:
    return not contents.HOST_LINE.fullmatch(line.strip())


def _is_command_line(line: str) -> bool:
    line = line[:_PROSE_COLUMNS]
    return bool(_PROMPT.match(line) or re.match(rf"(?!\w+=(?!.*{LAUNCHER}))(?:{_COMMAND_START})", line))


def _is_unfinished(launch: ReportedCommand) -> bool:
    """Say whether it asks for ranks or hosts, and stops before their program."""
    names = {option.name for option in launch.options}
    if names.isdisjoint({"np", "host", "hostfile", "mca"}):
        return False
    return "app" not in names and not launch.words_of(launch.segments[-1])


def _starts_job(command: ReportedCommand, prompted: bool) -> bool:
    """Tell a launch from `mpirun --version`, and from a sentence such as "mpirun noticed that ..."."""
    if not command.is_launch:
        return False
    first = command.segments[0]
    program = command.words_of(first)
    if not program:
        return bool(first.values("app"))
    is_program = len(program) == 1 or re.search(r"[/_$]|\.\w|^python", program[0].text)
    return bool(prompted or first.options or is_program)


def _is_setup(command: ReportedCommand) -> bool:
    if not command.words:
        return bool(command.assignments)
    if command.name in COMPILERS:
        return bool(command.sources)
    arguments = " ".join(word.text for word in command.words[1:])
    return bool(re.fullmatch(r"ulimit -\w \w+|unset [A-Z]\w*", f"{command.name} {arguments}"))
