"""Makes a case from what a report holds, and writes it with notes on what is left for a person to fill in."""

import re
import shlex
from math import ceil
from pathlib import Path, PurePosixPath

import msgspec

from mpibed.authoring import layout
from mpibed.authoring.contents import LANGUAGES, language_of
from mpibed.authoring.paste import Report
from mpibed.authoring.portable import PYTHON, portable, tidied
from mpibed.authoring.script import Edit, ReportedCommand, Word, commands, edited, launches, replacement
from mpibed.case.loading import dump_case
from mpibed.case.model import Case, Checks
from mpibed.cluster.spec import numbered_nodes
from mpibed.support import limits
from mpibed.support.errors import UsageError
from mpibed.support.text import one_line
from mpibed_runtime.public import Option

_MCA_PREFIX = re.compile(r"^(OMPI|PRTE|PMIX)_MCA_")
_FILE_OPTIONS = {
    "hostfile": "hostfile",
    "default-hostfile": "hostfile",
    "rankfile": "rankfile",
    "tune": "conf",
    "app": "app",
}
_EVERYWHERE = re.compile(
    r"(ba)?sh|hostname|true|false|echo|printf|printenv|sleep|date|cat|grep|uname|uptime|ls|pwd|id|whoami"
    r"|nproc|ompi_info|hwloc-\w+|lstopo"
)
_WRAPPER = re.compile(r"env|time|timeout|nice|stdbuf|valgrind|gdb|strace|ltrace|perf|numactl|taskset|xterm")
_MOST_LISTED = 10

SCHEMA_FILE = "mpibed.schema.json"

_BEFORE = {
    "cluster": "The nodes that the command needs.",
    "files": "These go into the working directory, which is also HOME.",
    "run": "A bash script, run on the first node.",
    "symptom": "What the bug looks like.",
    "expect": "The fixed behaviour.",
}
_SYMPTOM_EXAMPLE = """
# What the bug looks like, such as `hang: true`, `signal: SIGSEGV` or:
# symptom:
#   stderr: {contains: "the telling part of the message"}
"""


class Draft:
    """`case` is valid unless the report asks for what a case cannot have. `todo` says what is left to do."""

    def __init__(
        self, report: Report, path: Path, program: tuple[str, str] | None = None, topology: str | None = None
    ) -> None:
        self.report = report
        self.todo: list[str] = []
        self.files: dict[str, str] = {}
        self.missing: list[str] = []  # programs without which it cannot run
        self._program = program
        self._host_files: list[str] = []
        self._build: list[str] = []
        pasted = "\n".join([*report.setup[: report.launches[0].setup], report.launches[0].text])
        self._script = portable(pasted)
        if self._script != pasted:
            self.todo.append("Paths on the reporter's machine were taken out: the target supplies MPI.")
        self._allocate()
        self._script = edited(self._script, self._bring_files())
        self._script = tidied(edited(self._script, self._bring_programs()))
        launch = self._launch()
        self._note_doubts(launch)
        script = "\n".join([*self._build, self._script])
        cluster = layout.cluster_for(launch, self._settings(), self._host_files)
        self.case = Case(
            title=report.title or path.stem,
            issue=report.issue,
            series="4.1" if (report.release or "").startswith("4") else "5.0",
            cluster=msgspec.structs.replace(cluster, topology=topology or cluster.topology),
            files=self.files,
            run=f"{script}\n" if "\n" in script else script,  # a YAML block ends with a newline
            expect=Checks(exit=0),
            path=path,
        )

    def _launch(self) -> ReportedCommand:
        """Join all launches, with those of an application file, into one: the cluster must suit them all."""
        found = launches(self._script)
        for name in [name for launch in found for name in launch.values("app")]:
            lines = self.files.get(_local_name(name) or "", "").splitlines()
            found += launches("\n".join(f"mpirun {line}" for line in lines[: limits.NODES]))
        words = [word for launch in found for word in (Word(":", 0, 0), *launch.words[1:])]
        return ReportedCommand([], words)

    def _allocate(self) -> None:
        """Stand in for a batch system, which gave the reporter's mpirun nodes that it does not name."""
        launch = self._launch()
        ranks, per_node = layout.ranks_of(launch), layout.ranks_per_node(launch)
        allocation = layout.allocation_in(self.report.text, ranks)
        if allocation is None and 0 < per_node < ranks:
            allocation = layout.Allocation(ceil(ranks / per_node), per_node)
        if allocation is None:
            return
        variables = [f"{name}={value}" for name, value in allocation.variables.items()]
        self._script = "\n".join([*variables, self._script])
        launch = self._launch()
        if launch.values("host") or (allocation.nodes == 1 and not launch.values("hostfile")):
            return
        names = numbered_nodes(min(allocation.nodes, limits.NODES + 1))
        self.report.unnamed.setdefault("hostfile", "".join(f"{n} slots={allocation.slots}\n" for n in names))
        if not any(_file_of(option)[0] in ("hostfile", "rankfile") for option in launch.options):
            ends = [each.words[0].stop for each in launches(self._script)]
            self._script = edited(self._script, (Edit(at, at, " --hostfile hosts") for at in ends))
            self.todo.append("`--hostfile hosts` was added, in place of the nodes of a batch system.")

    def _bring_files(self) -> list[Edit]:
        """Put each file that the command names in the case, from the report or as a stand-in."""
        edits = []
        for launch in launches(self._script):
            for option in launch.options:
                kind, name = _file_of(option)
                if not name:
                    continue
                local = _local_name(name) or kind
                if local not in self.files:
                    self.files[local] = self._shown(name) or self._unnamed(local, kind, launch)
                    _check_size(local, kind, self.files[local])
                    if kind in ("hostfile", "rankfile"):
                        self._host_files.append(self.files[local])
                if _home_relative(name) != local:
                    word = launch.words_of(option)[-1]
                    edits.append(replacement(word, word.text.replace(name, local)))
        if shown := self._shown("mca-params.conf") or self._shown("openmpi-mca-params.conf"):
            self.files[".openmpi/mca-params.conf"] = shown
        return edits

    def _shown(self, name: str) -> str | None:
        """Return the text of a file that the report shows under this name, in whichever folder."""
        base = name.rpartition("/")[2]
        return next(
            (text for each, text in self.report.named.items() if each.rpartition("/")[2] == base), None
        )

    def _unnamed(self, name: str, kind: str, launch: ReportedCommand) -> str:
        """Return a file of this kind that the report shows with no name, or else a stand-in."""
        unnamed = self.report.unnamed
        if text := unnamed.get(kind) or (kind == "hostfile" and unnamed.get("hosts")):
            return text
        self.todo.append(f"The report does not show {name}: put the real one in `files`.")
        return layout.stand_in(kind, launch, self._host_files)

    def _bring_programs(self) -> list[Edit]:
        """Put each program that a launch runs in the case, and return the edits that make it find them."""
        shown = [(language, text) for text in self.report.named.values() if (language := language_of(text))]
        spare = self.report.programs + shown
        if self._program:
            file, source = self._program
            suffix = PurePosixPath(file).suffix[1:].lower()
            by_suffix = suffix if suffix in LANGUAGES else "py"
            spare = [(language_of(source) or by_suffix, source)]
        edits, seen = [], set()
        for launch in launches(self._script):
            for segment in launch.segments:
                word, interpreted = _program_word(launch.words_of(segment))
                if word is None or not (name := _local_name(word.text)):
                    continue
                if name not in seen and name not in self.files:
                    seen.add(name)
                    self._bring_program(name, interpreted, spare)
                if _home_relative(word.text) != name or not (interpreted or "/" in word.text):
                    edits.append(replacement(word, name if interpreted else f"./{name}"))
        if self._program and spare:
            self.files[self._program[0]] = self._program[1]
        return edits + self._source_edits()

    def _bring_program(self, name: str, interpreted: bool, spare: list[tuple[str, str]]) -> None:
        if not self._program and (text := self._shown(name)):
            language = "py"
        elif source := next((each for each in spare if each[0] == "py" or not interpreted), None):
            spare.remove(source)
            language, text = source
        else:
            self.missing.append(name)
            self.todo.append(f"The report does not hold {name}: add it to `files`, or pass --program FILE.")
            return
        if (compiler := LANGUAGES[language]) is None:
            can_run = interpreted or text.startswith("#!")
            self.files[name] = text if can_run else f"#!/usr/bin/env python\n{text}"
            return
        compiled = (_local_name(word.text) for each in commands(self._script) for word in each.sources)
        file = next((each for each in compiled if each and each not in self.files), None)
        if file is None:
            file = f"{PurePosixPath(name).stem}.{language}"
            self._build.append(shlex.join([compiler, f"./{file}", "-o", name]))
        self.files[file] = text

    def _source_edits(self) -> list[Edit]:
        sources = [(word, _local_name(word.text)) for each in commands(self._script) for word in each.sources]
        return [
            replacement(word, name) for word, name in sources if name and _home_relative(word.text) != name
        ]

    def _settings(self) -> dict[str, str]:
        """Collect the MCA variables, without their prefix, and the other variables that the case sets."""
        texts = [text for name, text in self.files.items() if name.endswith(".conf")]
        pairs = re.findall(r"(?m)^(\w+)[ \t]*=[ \t]*(\S+)", "\n".join(texts))
        for command in commands(self._script):
            pairs += [word.text.split("=", 1) for word in command.assignments]
            for option in command.options if command.is_launch else ():
                if option.name == "x" and option.complete and "=" in option.values[0]:
                    pairs.append(option.values[0].split("=", 1))
                elif option.name.endswith("mca") and option.complete:
                    pairs.append(option.values)
        return {_MCA_PREFIX.sub("", name): value for name, value in pairs}

    def _note_doubts(self, launch: ReportedCommand) -> None:
        first, *others = self.report.launches
        if first.guessed:
            self.todo.append("The command stood inside a sentence: check where it begins and ends.")
        for option in launch.options:
            words, values = launch.words_of(option), " ".join(option.values)
            if option.spec is None:
                self.todo.append(f"No series has the option {words[0].text}: check its spelling.")
            elif re.search(r"\$(?!\{?(PWD|HOME)|\(hostname\))|`", values):
                self.todo.append(f"Set the shell variable in `{words[-1].text}`.")
            elif option.name == "np" and not values.isdecimal():
                self.todo.append(f"Give a number of ranks in place of `{values}`.")
            elif option.name == "host" and not layout.is_host_list(values):
                self.todo.append(f"Name each host of `{values}`, in the command and in `cluster.nodes`.")
        left_out = dict.fromkeys(each.text for each in others if each.text != first.text)
        for other in list(left_out)[:_MOST_LISTED]:
            self.todo.append(f"The report also has this command, which was left out: {other}")


def _file_of(option: Option) -> tuple[str, str]:
    """Give the kind and the name of the file that an option names; the name is empty if there is none."""
    value = option.values[-1] if option.complete and option.values else ""
    if option.name == "map-by" and (match := re.search(r"file=([^:]+)", value, re.IGNORECASE)):
        return "hostfile" if value.lower().startswith("seq") else "rankfile", match[1]
    if value and option.name.endswith("mca") and option.values[0].endswith(("file", "_filename")):
        return "hostfile" if option.values[0].endswith("hostfile") else "file", value
    return (_FILE_OPTIONS[option.name], value) if option.name in _FILE_OPTIONS else ("", "")


def _check_size(name: str, kind: str, text: str) -> None:
    """Refuse a file for mpirun that would be slow to read. An application file is all commands."""
    limit = f"the limit of {limits.COMMAND_BYTES // 1024} KiB; keep what shows the bug"
    if kind == "app" and len(text) > limits.COMMAND_BYTES:
        raise UsageError(f"the commands in {name} pass {limit}")
    if any(len(line) > limits.COMMAND_BYTES for line in text.splitlines()):
        raise UsageError(f"{name} has a line past {limit}")


def _program_word(words: list[Word]) -> tuple[Word | None, bool]:
    """Find the word that names the user's own program, and say whether Python is to read it."""
    if words and _WRAPPER.fullmatch(PurePosixPath(words[0].text).name):
        starts = (at for at, word in enumerate(words) if at and re.match(r"python|[.~]?/", word.text))
        words = words[next(starts, len(words)) :]
    if not words or _EVERYWHERE.fullmatch(PurePosixPath(words[0].text).name):
        return None, False
    if not PYTHON.fullmatch(words[0].text):
        return words[0], False
    script = next((word for word in words if word.text == "-c" or word.text.endswith(".py")), None)
    if script is None or script.text == "-c":
        return None, True
    return script, True


def _home_relative(name: str) -> str:
    """Drop a leading `~/`, `./`, `$PWD/` or `$HOME/`. In a case, they all mean the working directory."""
    return re.sub(r"^(~|\.|\$PWD|\$HOME|\$\{PWD\}|\$\{HOME\}|\$\(pwd\))/", "", name)


def _local_name(name: str) -> str | None:
    """Give a file's name inside the working directory; None if only the shell could tell."""
    path = PurePosixPath(_home_relative(name))
    outside = path.is_absolute() or ".." in path.parts or re.search(r"[$`~]", str(path))
    local = path.name if outside else str(path)
    return local if re.fullmatch(r"[^$`~*?\0]{1,200}", local) and local.strip(".") else None


def annotated(case: Case, todo: list[str], reported_release: str | None) -> str:
    """Write a new case as YAML, with the comments that tell a newcomer what to do with it."""

    def comment(key: re.Match[str]) -> str:
        before = ""
        if key[1] == "expect" and case.symptom is None:
            before = _SYMPTOM_EXAMPLE
            if not case.affected:
                before += f'# affected: "=={reported_release or "5.0.3"}"  # the releases that have it\n'
        return f"{before}\n# {_BEFORE[key[1]]}\n{key[0]}"

    header = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        f"# For completion in an editor, run `mpibed schema > {SCHEMA_FILE}` in this folder.",
        *(f"# TODO: {one_line(item)}" for item in todo),
    ]
    return "\n".join(
        [*header, re.sub(rf"^({'|'.join(_BEFORE)}):", comment, dump_case(case), flags=re.MULTILINE)]
    )
