"""The pieces of a post: headings, prose, commands, their output, programs and files."""

from dataclasses import dataclass, field
from typing import Literal

from mpibed.authoring.reading import terminal
from mpibed.authoring.reading.thread import Line, Post
from mpibed.authoring.script import ReportedCommand

Kind = Literal["heading", "prose", "command", "output", "program", "file"]


@dataclass(eq=False)
class Piece:
    kind: Kind
    lines: list[Line]
    text: str
    post: Post
    block: int  # pieces of one fence have the same
    fenced: bool
    section: str  # the heading above it
    quoted: bool = False
    name: str = ""  # of a file or a program
    language: str = ""
    # The rest is for commands.
    commands: list[ReportedCommand] = field(default_factory=list)
    prompted: bool = False
    host: str = ""
    remark: str = ""  # its comment
    wrapper: str = ""  # what ran it, and was taken off
    around: tuple[str, str] | None = None  # the prose before and after it, if it stood inside a paragraph
    cut: bool = False  # it had no quotes or backticks to show where it ends

    @property
    def line(self) -> Line:
        return self.lines[0]

    @property
    def launches(self) -> list[ReportedCommand]:
        return [each for each in self.commands if terminal.starts_job(each, self.prompted)]
