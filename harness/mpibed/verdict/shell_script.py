"""Reads a bash script, to tell which of its commands launch jobs and whose status it tests.

A script tests a status with `if`, `while`, `until`, `!`, `||` or `$?`. `|| exit` is no test: it only passes
the failure on. A pipe loses the status of every command but its last, unless the script has set `pipefail` or
reads `PIPESTATUS`. The case's other scripts, and the recipes of its Makefile, are read where the script runs
them.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from mpibed.results.evidence import Site
from mpibed.support.tools import LAUNCHERS

# These run the rest of their words as a command.
_WRAPPERS = {"time", "env", "timeout", "exec", "nice", "nohup", "stdbuf", "taskset", "setsid", "ssh", "eval"}
_WRAPPERS |= {"strace", "valgrind", "gdb", "xargs", "salloc", "sbatch"}
_SHELLS = {"sh", "bash", "dash", "ssh", "eval", "sbatch"}
_INFORMING = {"--usage", "--mpi=list"}
_INFORMING |= {"--version", "-version", "-V", "--help", "-help", "-h", "-info", "--info"}
_CONDITIONALS = ("if_statement", "elif_clause", "while_statement")
_SEQUENCES = ("program", "compound_statement", "subshell", "do_group", "else_clause", "case_item")
_READS_STATUS = re.compile(r"\$\{?\?|PIPESTATUS")
# What batch scripts read to get the site's modules, and the limits that they raise for its network.
SITE_PROFILE = re.compile(r"/etc/profile\.d/|/init/(ba)?sh\b|/\.?(bashrc|bash_profile)\b")
_SITE_LIMIT = re.compile(r"ulimit( -[SH])? -[SH]?[lsc] unlimited")
_DEEPEST = 3  # scripts within scripts
_PASSES_ON = re.compile(r"\b(exit|return)\b(?! +0\b)|^false$")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
# As in `MPIRUN=mpirun`, `MPIEXEC ?= mpiexec` and `RUN="${RUN:-mpirun -n 2}"`.
_LAUNCHER_VARIABLE = re.compile(
    r"^[ \t]*(?:export +)?(\w+) *[?:]?= *[\"']?(?:\$\{\w+:?-|\$\(which )?(?:\S*/)?"
    rf"({'|'.join(sorted(LAUNCHERS))})\b",
    re.MULTILINE,
)


class ShellCommand(NamedTuple):
    """A simple command: its node in the parse tree, and its name and arguments as they were typed."""

    node: Node
    words: list[str]

    @property
    def programs(self) -> list[str]:
        """The command's name and, for a wrapper such as `timeout`, each word that may be what it runs."""
        names = [PurePosixPath(word.strip("'\"")).name for word in self.words]
        return names if names[0] in _WRAPPERS else names[:1]

    @property
    def launches(self) -> bool:
        """Whether it runs a launcher, and for more than `--version` or `--help`."""
        start = next((index for index, name in enumerate(self.programs) if name in LAUNCHERS), None)
        if start is None:
            return False
        for word in self.words[start + 1 :]:
            if word in _INFORMING:
                return False
            if not word.startswith("-"):  # a later `--help` may be for the program
                break
        return True

    @property
    def suits_a_site(self) -> bool:
        """Whether it only fits the shell to the reporter's site, which the nodes do not need."""
        text = " ".join(self.words)
        reads_profile = self.words[0] in (".", "source") and SITE_PROFILE.search(text)
        return bool(reads_profile or _SITE_LIMIT.fullmatch(text))

    @property
    def line(self) -> int:
        return self.node.start_point.row + 1

    @property
    def statement(self) -> str:
        """The text of the whole statement that it is part of."""
        return _text(_statement(self.node))

    def is_on(self, line: int) -> bool:
        return self.line <= line <= self.node.end_point.row + 1


class Script:
    def __init__(self, text: str, files: Mapping[str, str], depth: int = 0) -> None:
        """`files` has the text of each script or Makefile that this one may run, by its bare name."""
        self.text = text
        self._files = files
        self._depth = depth

    @cached_property
    def commands(self) -> list[ShellCommand]:
        """Every simple command, in the order of the text."""
        pending = [Parser(Language(tree_sitter_bash.language())).parse(self.text.encode()).root_node]
        launchers = dict(_LAUNCHER_VARIABLE.findall(self.text))
        found = []
        while pending:
            node = pending.pop()
            pending += reversed(node.named_children)
            if node.type == "command" and (name := node.child_by_field_name("name")):
                typed = map(_text, [name, *node.children_by_field_name("argument")])
                # A variable that holds a launcher, such as $MPIRUN, becomes the launcher's name.
                words = [launchers.get(word.strip('"${}'), word) if "$" in word else word for word in typed]
                found.append(ShellCommand(node, words))
        return found

    @cached_property
    def launches(self) -> list[ShellCommand]:
        """The commands that launch a job, themselves or through a script that they run."""
        return [
            command
            for command in self.commands
            if command.launches or any(inner.launches for inner in self._run_by(command))
        ]

    def at(self, site: Site | None) -> list[ShellCommand]:
        """Return the commands that a site may stand for.

        Bash respells white space, adds redirections, and the site may be cut short. So texts are compared
        without white space, and one need only begin with the other.
        """
        if site is None:
            return []
        typed = _squeezed(site.command)
        alike = [
            command
            for command in self.commands
            if (text := _squeezed(_text(command.node))).startswith(typed) or typed.startswith(text)
        ]
        return [command for command in alike if command.is_on(site.line)] or alike

    def tests_job(self, site: Site | None) -> bool:
        """Say whether the script tests the status of the job that was launched at `site`."""
        candidates = self.at(site) or self.launches
        return bool(candidates) and all(map(self._tests_launch, candidates))

    def reads_status_of_driver(self, site: Site | None) -> bool:
        """Say whether `$?` is read after a driver: a program, not a shell script, that launched the job."""
        return any(
            each not in self.launches and _READS_STATUS.search(_text(_following(_statement(each.node))))
            for each in self.at(site)
        )

    def tests(self, command: ShellCommand) -> bool:
        """Say whether the script tests the status of a command, or it is one that may harmlessly fail."""
        return command.suits_a_site or self._is_tested(command.node, at_end=False)

    def piped_with(self, command: ShellCommand) -> list[ShellCommand]:
        """Return the commands of the pipeline that a command is in, itself included."""
        whole = command.node
        while whole.parent and whole.parent.type in ("pipeline", "redirected_statement"):
            whole = whole.parent
        return [each for each in self.commands if whole.start_byte <= each.node.start_byte < whole.end_byte]

    def first_run_at(self, command: ShellCommand, calls: int = 0) -> int:
        """Return the line from which a command first runs: in a function, that of the first call."""
        node: Node | None = command.node
        while node and node.type != "function_definition":
            node = node.parent
        callers = self._callers(node) if node and calls < _DEEPEST else []
        return min((self.first_run_at(each, calls + 1) for each in callers), default=command.line)

    @cached_property
    def echoed(self) -> str:
        """What the script itself may print."""
        return "\n".join(_text(each.node) for each in self.commands if each.words[0] in ("echo", "printf"))

    @cached_property
    def shortest_time_limit(self) -> float | None:
        """The least of the limits, in seconds, that `timeout` puts on a launch."""
        limits = (
            re.search(r"\btimeout(?: -[ks] \S+| -\S+)* (\d*\.?\d+)([smh]?) ", " ".join(each.words))
            for each in self.launches
        )
        return min((float(each[1]) * _SECONDS[each[2]] for each in limits if each), default=None)

    def _callers(self, function: Node) -> list[ShellCommand]:
        """Return the commands that call a function. If none names it, any `$VARIABLE` may be the call."""
        name = _text(function.child_by_field_name("name"))
        by_name = [command for command in self.commands if name in command.programs]
        return by_name or [command for command in self.commands if command.words[0].startswith(("$", '"$'))]

    def _has_pipefail_at(self, node: Node) -> bool:
        is_set = False
        for each in self.commands:
            if each.words[0] == "set" and "pipefail" in each.words and each.node.start_byte < node.start_byte:
                is_set = not any(word.startswith("+") for word in each.words)
        return is_set

    def is_in_background(self, command: ShellCommand) -> bool:
        return _is_in_background(command.node)

    def _tests_launch(self, command: ShellCommand, at_end: bool = False) -> bool:
        """`at_end` says whether this script's own exit status is tested."""
        tested = self._is_tested(command.node, at_end)
        inner = [(script, launch) for script in self._run_by(command) for launch in script.launches]
        return all(script._tests_launch(launch, tested) for script, launch in inner) if inner else tested

    def _run_by(self, command: ShellCommand) -> Iterator["Script"]:
        """Yield the scripts that a command runs: a file of the case's, or the text after `bash -c`."""
        if self._depth >= _DEEPEST or command.launches:
            return
        if "make" in command.programs:
            for name in _MAKEFILES:
                yield Script(_recipes(self._files.get(name, "")), self._files, self._depth + 1)
            return
        is_shell = not _SHELLS.isdisjoint(command.programs) or command.words[0] in (".", "source")
        for typed in command.words if is_shell else command.programs:
            word = typed.removeprefix("--wrap=")
            quoted = is_shell and word[:1] in ("'", '"')
            text = self._files.get(PurePosixPath(word.strip("'\"")).name, word[1:-1] if quoted else None)
            if text:
                yield Script(text, self._files, self._depth + 1)

    def _is_tested(self, node: Node, at_end: bool, calls: int = 0) -> bool:
        """Follow a failure outward from `node`, until something tests it or loses it.

        If it becomes the script's own exit status, the answer is `at_end`. `calls` counts the function calls
        that were followed, since a function may call itself.
        """
        while parent := node.parent:
            operator = node.next_sibling.type if node.next_sibling else None
            if operator == "||" and _PASSES_ON.search(_text(node.next_named_sibling)):
                return at_end
            if parent.type == "negated_command" or operator == "||" or _after_heredoc(node) == "||":
                return True
            if operator in ("|", "|&") or _after_heredoc(node) == "pipeline":
                if not self._has_pipefail_at(node):
                    return "PIPESTATUS" in _text(_following(_statement(node)))
            elif operator == "&":
                return self._tests_background(at_end)
            elif parent.type == "function_definition":
                callers = [command.node for command in self._callers(parent)]
                return calls < _DEEPEST and all(self._is_tested(each, at_end, calls + 1) for each in callers)
            elif parent.type in (*_SEQUENCES, *_CONDITIONALS):
                if parent.type in _CONDITIONALS and _is_condition(node):
                    return True
                if following := _following(node):
                    first_command = re.split(r"\n|\|\||&&", _text(following))[0]
                    return bool(_READS_STATUS.search(first_command)) or (self._exits_on_error() and at_end)
                if parent.type == "do_group":  # the loop's next round replaces the status
                    return False
            elif parent.type in ("command", "declaration_command", "test_command"):
                return False  # as in `echo $(mpirun ...)`
            node = parent
        return at_end

    def _tests_background(self, at_end: bool) -> bool:
        """Whether the script tests a `wait PID`. A bare `wait` does not count, as it always succeeds."""
        waits = [command for command in self.commands if command.words[0] == "wait" and command.words[1:]]
        return any(self._is_tested(wait.node, at_end) for wait in waits if not _is_in_background(wait.node))

    def _exits_on_error(self) -> bool:
        return any(
            each.words[0] == "set" and re.match(r"-\w*e", "".join(each.words[1:2])) for each in self.commands
        )


def _recipes(makefile: str) -> str:
    """Turn a Makefile into a script that, like make, stops at the first line that fails."""
    lines = ["set -e"]
    for line in makefile.splitlines():
        if line.startswith("\t"):
            recipe = re.sub(r"\$\((\w+)\)", r"${\1}", line.lstrip("\t @"))
            lines.append(f"{recipe[1:]} || true" if recipe.startswith("-") else recipe)
        elif variable := _LAUNCHER_VARIABLE.match(line):
            lines.append(f"{variable[1]}={variable[2]}")
    return "\n".join(lines)


def _text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def _squeezed(text: str) -> str:
    return "".join(text.replace("\\\n", "").split())


def _statement(node: Node) -> Node:
    """Return the whole statement that a node is part of."""
    while node.parent and node.parent.type not in (*_SEQUENCES, *_CONDITIONALS):
        node = node.parent
    return node


def _is_in_background(node: Node | None) -> bool:
    while node and not (node.next_sibling and node.next_sibling.type == "&"):
        node = node.parent
    return node is not None


def _following(statement: Node) -> Node | None:
    """Return the statement that runs next in the same block."""
    following = statement.next_named_sibling
    while following and following.type == "comment":
        following = following.next_named_sibling
    return None if following and following.type in ("elif_clause", "else_clause") else following


def _is_condition(statement: Node) -> bool:
    after = statement.next_sibling
    while after and after.type in (";", "comment"):
        after = after.next_sibling
    return after is not None and after.type in ("then", "do_group")


def _after_heredoc(node: Node) -> str | None:
    """Return "||" or "pipeline" if that follows a command's here-document, as in `cat <<END || true`.

    The parser puts the rest of such a line inside the redirection, and not beside the command.
    """
    if node.parent and node.parent.type == "redirected_statement":
        for redirect in node.parent.children_by_field_name("redirect"):
            for child in redirect.children:
                if child.type in ("||", "pipeline"):
                    return child.type
    return None
