"""Makes a case from what a report holds, and notes what is left for a person to fill in."""

import re
import shlex
from pathlib import Path, PurePosixPath

import msgspec

from mpibed.authoring import layout
from mpibed.authoring.paste import COMPILERS, Report, kind_of
from mpibed.authoring.script import Command, Edit, Word, commands, edited, launches, removal, replacement
from mpibed.case.model import Case, Checks

_MCA_PREFIX = re.compile(r"^(OMPI|PRTE|PMIX)_MCA_")
_PYTHON = re.compile(r"python[\d.]*")
_SOURCES = {"py": None, "c": "mpicc", "cpp": "mpicxx", "f90": "mpifort"}
_FILE_OPTIONS = {
    "hostfile": "hostfile",
    "default-hostfile": "hostfile",
    "rankfile": "rankfile",
    "tune": "conf",
}
# These lead to the reporter's own installation, which the target replaces.
_INSTALLATION = ("PATH", "LD_LIBRARY_PATH", "OPAL_PREFIX", "MANPATH")
_EVERYWHERE = {
    "bash",
    "sh",
    "hostname",
    "true",
    "false",
    "echo",
    "env",
    "printenv",
    "sleep",
    "date",
    "cat",
    "grep",
}


class Draft:
    """`case` is valid unless the report names something past a limit. `todo` says what is left to do."""

    def __init__(
        self, report: Report, path: Path, program: tuple[str, str] | None = None, topology: str | None = None
    ) -> None:
        self.report = report
        self.todo: list[str] = []
        self.files: dict[str, str] = {}
        self._program = program
        self._host_files: list[str] = []
        self._build: list[str] = []
        self._script = self._portable("\n".join([*report.setup, report.launches[0]]))
        self._script = edited(self._script, self._bring_files())
        self._script = edited(self._script, self._bring_programs())
        launch = launches(self._script)[-1]
        self._note_doubts(launch)
        script = "\n".join([*self._build, self._script])
        cluster = layout.cluster_for(launch, _settings(self._script), self._host_files)
        self.case = Case(
            title=report.title or path.stem,
            issue=report.issue,
            series="4.1" if (report.release or "").startswith("4") else "5.0",
            cluster=msgspec.structs.replace(cluster, topology=topology or cluster.topology),
            files=self.files,
            run=script + "\n" * ("\n" in script),
            expect=Checks(exit=0),
            path=path,
        )

    def _portable(self, script: str) -> str:
        """Take out what points into the reporter's installation of MPI and Python."""
        edits: list[Edit] = []
        for command in commands(script):
            if command.is_launch or command.name in COMPILERS:
                if "/" in command.words[0].text or "." in command.name:
                    edits.append(replacement(command.words[0], command.name.partition(".")[0]))
                edits += [removal(script, [word]) for word in command.prefix if word.text == "sudo"]
            if command.is_launch:
                edits += [removal(script, command.words_of(o)) for o in command.options if o.name == "prefix"]
                programs = [words[0] for part in command.segments if (words := command.words_of(part))]
                edits += [replacement(word, "python") for word in programs if _is_other_python(word)]
            paths = [word for word in command.assignments if word.text.partition("=")[0] in _INSTALLATION]
            edits += [removal(script, [word]) for word in paths]
        if edits:
            self.todo.append(
                "Paths into the reporter's installation were taken out: the target supplies MPI."
            )
        lines = edited(script, edits).split("\n")
        return "\n".join(line for line in lines if line.strip() not in ("", "export"))

    def _bring_files(self) -> list[Edit]:
        """Put each file that the command names in the case, from the report or as a stand-in."""
        launch = launches(self._script)[-1]
        edits = []
        for option in (option for option in launch.options if option.complete and option.values):
            word, value = launch.words_of(option)[-1], option.values[-1]
            if option.name in _FILE_OPTIONS:
                kind, name = _FILE_OPTIONS[option.name], value
            elif option.name == "map-by" and (match := re.search(r"file=([^:]+)", value, re.IGNORECASE)):
                kind, name = "hostfile" if value.lower().startswith("seq") else "rankfile", match[1]
            elif option.name == "mca" and option.values[0].endswith(("_file", "_filename")):
                kind, name = "", value
            else:
                continue
            if local := _local_name(name):
                self.files[local] = self._content(name, kind, launch)
                self._host_files += [self.files[local]] * (kind in ("hostfile", "rankfile"))
                if _home_relative(name) != local:
                    edits.append(replacement(word, word.text.replace(name, local)))
        if shown := self._shown("mca-params.conf"):
            self.files[".openmpi/mca-params.conf"] = shown
        return edits

    def _shown(self, name: str) -> str | None:
        base = PurePosixPath(name).name
        return next(
            (text for each, text in self.report.named.items() if PurePosixPath(each).name == base), None
        )

    def _content(self, name: str, kind: str, launch: Command) -> str:
        unnamed = self.report.unnamed
        if text := self._shown(name) or unnamed.get(kind) or (kind == "hostfile" and unnamed.get("hosts")):
            return text
        self.todo.append(f"The report does not show {_local_name(name)}: put the real one in `files`.")
        ranks = min(layout.ranks_of(launch) or 2, 1024)
        hosts = list(layout.hosts_of(launch, self._host_files))
        if kind == "hostfile":
            slots = layout.ranks_per_node(launch) or -(-ranks // max(len(hosts), 2))
            hosts = hosts or [f"n{number + 1}" for number in range(max(2, -(-ranks // slots)))]
            return "".join(f"{host} slots={slots}\n" for host in hosts)
        if kind == "rankfile":
            hosts = hosts or ["n1"]
            return "".join(f"rank {r}={hosts[r % len(hosts)]} slot={r // len(hosts)}\n" for r in range(ranks))
        return ""

    def _bring_programs(self) -> list[Edit]:
        launch = launches(self._script)[-1]
        sources = [
            *self.report.named.items(),
            *((f"prog.{k}", text) for k, text in self.report.unnamed.items()),
        ]
        sources = [(name, text) for name, text in sources if kind_of(text) in _SOURCES]
        spare = [self._program] if self._program else sources[:1]
        edits = []
        for segment in launch.segments:
            word, interpreted = _program_word(launch.words_of(segment))
            if word is None or not (name := _local_name(word.text)) or name in self.files:
                continue
            shown = None if self._program else self._shown(name)
            if source := (name, shown) if shown else spare.pop() if spare else None:
                self._add_program(name, *source, interpreted)
            else:
                self.todo.append(
                    f"The report does not hold {name}: add it to `files`, or pass --program FILE."
                )
            if _home_relative(word.text) != name or not (interpreted or "/" in word.text):
                edits.append(replacement(word, name if interpreted else f"./{name}"))
        if self._program and spare:
            self.files[self._program[0]] = self._program[1]
        return edits

    def _add_program(self, name: str, source_name: str, text: str, interpreted: bool) -> None:
        kind = kind_of(text) if kind_of(text) in _SOURCES else PurePosixPath(source_name).suffix[1:].lower()
        compiler = _SOURCES.get(kind or "")
        if compiler is None:
            self.files[name] = (
                text if interpreted or text.startswith("#!") else f"#!/usr/bin/env python\n{text}"
            )
            return
        compiled = [
            word.text
            for command in commands(self._script)
            for word in command.words[1:]
            if command.name in COMPILERS and re.search(r"\.(c|cc|cpp|cxx|f|f90)$", word.text, re.IGNORECASE)
        ]
        source = _local_name(compiled[0]) if compiled else None
        self.files[source or f"{PurePosixPath(name).stem}.{kind}"] = text
        if not source:
            self._build.append(shlex.join([compiler, f"./{PurePosixPath(name).stem}.{kind}", "-o", name]))

    def _note_doubts(self, launch: Command) -> None:
        if self.report.guessed:
            self.todo.append("The command stood inside a sentence: check where it begins and ends.")
        for option in launch.options:
            if option.spec is None:
                self.todo.append(
                    f"No series has the option {launch.words_of(option)[0].text}: check its spelling."
                )
            elif re.search(r"\$(?!PWD|HOME)|`", " ".join(option.values)):
                self.todo.append(f"Set the shell variable in `{launch.words_of(option)[-1].text}`.")
        for other in dict.fromkeys(self.report.launches[1:]):
            if other != self.report.launches[0]:
                self.todo.append(f"The report also has this command, which was left out: {other}")


def _settings(script: str) -> dict[str, str]:
    """Collect the MCA variables, without their prefix, and the other variables that a script sets."""
    pairs = []
    for command in commands(script):
        pairs += [word.text.split("=", 1) for word in command.assignments]
        for option in command.options if command.is_launch else ():
            if option.name == "x" and option.complete and "=" in option.values[0]:
                pairs.append(option.values[0].split("=", 1))
            elif option.name.endswith("mca") and option.complete:
                pairs.append(list(option.values))
    return {_MCA_PREFIX.sub("", name): value for name, value in pairs}


def _is_other_python(word: Word) -> bool:
    return word.text not in ("python", "python3") and bool(_PYTHON.fullmatch(PurePosixPath(word.text).name))


def _program_word(words: list[Word]) -> tuple[Word | None, bool]:
    """Find the word that names the user's own program, and say whether Python is to read it."""
    if not words or PurePosixPath(words[0].text).name in _EVERYWHERE:
        return None, False
    if not _PYTHON.fullmatch(words[0].text):
        return words[0], False
    texts = [word.text for word in words]
    if "-c" in texts:
        return None, True
    return next((word for word in words if word.text.endswith(".py")), None), True


def _home_relative(name: str) -> str:
    """The working directory of a case is also its home."""
    return re.sub(r"^(~|\.|\$PWD|\$HOME|\$\{PWD\}|\$\{HOME\}|\$\(pwd\))/", "", name)


def _local_name(name: str) -> str | None:
    """Give a file's name inside the working directory; None if only the shell could tell."""
    path = PurePosixPath(_home_relative(name))
    outside = path.is_absolute() or ".." in path.parts or re.search(r"[$`~]", str(path))
    local = path.name if outside else str(path)
    return local if re.fullmatch(r"[^$`~*?\0]{1,200}", local) and local.strip(".") else None
