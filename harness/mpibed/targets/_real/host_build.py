"""An MPI that is installed on the host, and what it needs of the caller's environment.

A run starts with none of the caller's variables, but a build may depend on some that an environment module or
a shell profile has set. `HostBuild` finds out which, and only those are passed on. `host_families` has what
differs between the families.
"""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

from packaging.version import Version

from mpibed.backends.base import Environment, Nodes
from mpibed.results import Build
from mpibed.support.families import FamilyName
from mpibed.support.store import first_damage
from mpibed.targets._real.installation import Installation, build_id
from mpibed.targets._real.tools import HOST_COMPILERS
from mpibed.targets._real.versions import NoAnswer

_ANSWER_SECONDS = 60
_WRAPPERS = {"CC": "mpicc", "CXX": "mpicxx", "FC": "mpifort"}
_PLAIN_COMPILERS = {Path(), Path("/bin"), Path("/usr/bin")}


class Libraries(NamedTuple):
    found: frozenset[Path]
    missing: frozenset[str]


def callers_library_path() -> list[Path]:
    """Return the directories on the caller's LD_LIBRARY_PATH."""
    entries = re.split("[:;]", os.environ.get("LD_LIBRARY_PATH", ""))
    return [Path(entry).absolute() for entry in entries if os.path.isdir(entry)]


def library_path_variable(directories: Iterable[Path]) -> dict[str, str]:
    value = ":".join(map(str, dict.fromkeys(directories)))
    return {"LD_LIBRARY_PATH": value} if value else {}


def libraries_of(files: Sequence[Path], library_path: Iterable[Path]) -> Libraries:
    """Ask the host's dynamic loader which libraries the files would load with that LD_LIBRARY_PATH."""
    environment = {"PATH": os.defpath, **library_path_variable(library_path)}
    report = os.fsdecode(subprocess.run(["ldd", *files], env=environment, capture_output=True).stdout)
    return Libraries(
        frozenset(Path(path).resolve() for path in re.findall(r" => (/.*) \(0x", report)),
        frozenset(re.findall(r"(\S+) => not found", report)),
    )


def output_of(argv: Sequence[str | Path], environment: Environment) -> str:
    # Open MPI 5 needs a home. An empty one keeps the caller's parameters and components out.
    with tempfile.TemporaryDirectory() as home:
        try:
            done = subprocess.run(
                argv,
                env={"PATH": os.defpath, "HOME": home, **environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_ANSWER_SECONDS,
            )
        except OSError as error:
            raise NoAnswer(f"cannot run {argv[0]}: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise NoAnswer(f"{argv[0]} did not end within {_ANSWER_SECONDS} s") from None
    return os.fsdecode(done.stdout)


class HostBuild(ABC):
    """One state of an installation. Creating it raises `NoAnswer` if there is no working one."""

    family: ClassVar[FamilyName]
    reporter: ClassVar[str]  # the program that tells its version
    version: Version
    commit: str | None = None
    library: Path
    tools: dict[str, Path]  # its programs, by name
    _own_files: list[Path]  # its libraries and components, and the files that set it up
    _own_directories: list[Path]  # that may lie outside the prefix
    _relocation: Environment  # the variables that tell a moved build where it is now

    def __init__(self, programs: Path) -> None:
        self._programs = programs
        self._reporter = (programs / self.reporter).resolve()
        self.prefix = self._reporter.parent.parent
        own = [directory for name in ("lib", "lib64") if (directory := self.prefix / name).is_dir()]
        self._inspect(library_path_variable([*own, *callers_library_path()]))
        if not self.library.exists():
            raise NoAnswer(
                f"it has no {self.library}. Install the development package, or build with shared libraries"
            )
        self._state = self._present_state()

    @abstractmethod
    def _inspect(self, environment: Environment) -> None:
        """Ask the build about itself, and set the attributes above."""

    @abstractmethod
    def _report(self, environment: Environment) -> object:
        """Run `reporter`, and raise `NoAnswer` if that fails."""

    @abstractmethod
    def _compiler_of(self, wrapper: str) -> str:
        """Return the command that a wrapper was built to run, or nothing if that is not known."""

    @abstractmethod
    def _links_by_path(self) -> bool:
        """Say whether the programs that mpicc builds find the library by themselves."""

    @abstractmethod
    def _required(self) -> list[str]:
        """Name the programs without which no job runs."""

    @abstractmethod
    def installation(self, nodes: Nodes, *, as_it_is: bool) -> Installation:
        """Describe it for nodes that see `directories`. `as_it_is` forbids hiding any part of it."""

    def is_current(self) -> bool:
        """Say whether its files are still those that were inspected."""
        return self._present_state() == self._state

    def _files(self) -> list[Path]:
        return sorted({path.resolve() for path in (self.library, *self.tools.values(), *self._own_files)})

    def _present_state(self) -> list[tuple[int, ...]]:
        """A directory's own time tells of a file that is new."""
        files = [*self._files(), self._programs, self._reporter, self.library]
        states = (path.stat() for path in {*files, *(file.parent for file in files)} if path.exists())
        return sorted((each.st_ino, each.st_size, each.st_ctime_ns) for each in states)

    @cached_property
    def build(self) -> Build:
        """Its id covers the libraries that it loads too, since a bug may be in one of those."""
        digests = []
        for path in filter(Path.is_file, [*self._files(), *sorted(self._core_libraries.found)]):
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return Build(
            id=build_id(str(self.prefix), *digests),
            family=self.family,
            version=str(self.version),
            prefix=str(self.prefix),
            commit=self.commit,
        )

    @cached_property
    def compilers(self) -> dict[str, list[str]]:
        """Return each language's command: the build's own compiler if it can be found, or the host's."""
        compilers = {}
        search = f"{self._reporter.parent}:{os.environ.get('PATH', '')}"
        for flag, wrapper in _WRAPPERS.items():
            own, *options = self._compiler_of(wrapper).split() or [HOST_COMPILERS[flag]]
            found = shutil.which(own, path=search) or shutil.which(Path(own).name, path=search)
            compilers[flag] = [os.path.abspath(found), *options] if found else [HOST_COMPILERS[flag]]
        return compilers

    @cached_property
    def environment(self) -> Environment:
        return self._relocation | library_path_variable(self._library_path)

    @property
    def has_old_hwloc(self) -> bool:
        return any(path.name.startswith("libhwloc.so.5") for path in self._core_libraries.found)

    @cached_property
    def directories(self) -> list[Path]:
        """Return the host directories that the nodes must see."""
        compilers = [Path(words[0]) for words in self.compilers.values() if os.path.isabs(words[0])]
        programs = [*compilers, *self.tools.values()]
        homes = {each.parent for program in programs for each in (program, program.resolve())}
        # A program in /opt/gcc/bin needs all of /opt/gcc. For /usr/bin that would take in too much.
        prefixes = {home.parent if home.name == "bin" and len(home.parts) > 3 else home for home in homes}
        # A component may load a library, such as UCX, that no program does.
        libraries = libraries_of(self._binaries, self._library_path).found
        directories = {
            *prefixes,
            *(self.prefix, self.library.parent, *self._library_path, *self._own_directories),
            *(library.parent for library in libraries),
        }
        return [
            each for each in sorted(directories) if each.is_dir() and directories.isdisjoint(each.parents)
        ]

    @cached_property
    def _core(self) -> list[Path]:
        names = (self.reporter, "mpicc", *self._required())
        return [self.library, *(self.tools[name] for name in names if name in self.tools)]

    @cached_property
    def _own_libraries(self) -> list[Path]:
        return [path for path in self._own_files if ".so" in path.suffixes]

    @cached_property
    def _binaries(self) -> list[Path]:
        return sorted({path.resolve() for path in self._core + self._own_libraries})

    @cached_property
    def _library_path(self) -> list[Path]:
        """Return the LD_LIBRARY_PATH that the build needs, which is often none.

        If it uses the caller's directories, they go behind its own, so that no other MPI's library wins.
        """
        own, callers = [self.library.parent], callers_library_path()
        if callers and self._uses(callers):
            return own + callers
        finds_itself = self._links_by_path() and libraries_of(self._core, []) == libraries_of(self._core, own)
        return [] if finds_itself else own

    def _uses(self, directories: list[Path]) -> bool:
        """Say whether the build may need these directories on LD_LIBRARY_PATH."""
        own = [self.library.parent]
        # A compiler from an environment module runs programs whose libraries we cannot list, so it may.
        if any(Path(words[0]).parent not in _PLAIN_COMPILERS for words in self.compilers.values()):
            return True
        if libraries_of(self._binaries, own + directories) != libraries_of(self._binaries, own):
            return True
        try:
            self._report(self._relocation | library_path_variable(own))
        except NoAnswer:
            return True
        return own[0].resolve() in map(Path.resolve, directories)

    @cached_property
    def _core_libraries(self) -> Libraries:
        return libraries_of(self._core, self._library_path)

    @cached_property
    def damage(self) -> str | None:
        """Say what is wrong with the files and what to do. Builds vary, so only certain damage is named."""
        programs = [self.tools.get(name, self._programs / name) for name in self._required()]
        # A link to a library of an earlier install, or to a program of another package, may dangle.
        others = filter(Path.exists, [*self._own_libraries, *self.tools.values()])
        try:
            if problem := first_damage([*programs, *self._core, *others, *self._core_libraries.found]):
                return f"{problem}. Install the build again"
        except OSError as error:
            return str(error)
        if missing := ", ".join(sorted(self._core_libraries.missing)):
            return f"it cannot load {missing}. Load its modules, set LD_LIBRARY_PATH, or install it again"
        return None
