"""The wrapper compilers, which take the options and the variables that Open MPI's do."""

from __future__ import annotations

import fcntl
import os
import shlex
import sys

from mpibed_runtime.launch.processes import find_executable, installed
from mpibed_runtime.launch.streams import say
from mpibed_runtime.mca.help import HelpError, framed
from mpibed_runtime.series import series_of

# For each language: its wrappers, the stem of its variables, its compiler, and the variable of its flags.
LANGUAGES = {
    "C": (("mpicc",), "CC", "gcc", "CFLAGS"),
    "C++": (("mpicxx", "mpic++", "mpiCC"), "CXX", "g++", "CXXFLAGS"),
    "Fortran": (("mpifort", "mpif90", "mpif77"), "FC", "gfortran", "FCFLAGS"),
}
_NO_LINKING = {"-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"}


class _Wrapper:
    def __init__(self, name: str, prefix: str) -> None:
        self.language = next(language for language, (names, *_) in LANGUAGES.items() if name in names)
        _, variable, compiler, flags = LANGUAGES[self.language]
        self.release = series_of(os.environ).release
        # The real paths outlast this run's prefix, so a program or a Makefile still works in the next.
        self.include, self.lib = (os.path.realpath(f"{prefix}/{each}") for each in ("include", "lib"))
        numbers = zip(("MAJOR", "MINOR", "RELEASE"), self.release.partition("rc")[0].split("."), strict=True)
        version = [
            f"-DOMPI_{part}_VERSION={number}" for part, number in numbers if self.language != "Fortran"
        ]
        self.command = _setting(variable, [compiler])
        # With -fPIC the daemon can load the program, and with -g a hang report has its lines.
        self.compile = _setting("CPPFLAGS", [f"-I{self.include}", *version])
        self.compile += _setting(flags, ["-pthread", "-fPIC", "-g"])
        self.link = _setting("LDFLAGS", [f"-L{self.lib}", "-Wl,-rpath", f"-Wl,{self.lib}"])
        self.link += _setting("LIBS", ["-lmpi"])

    def command_for(self, arguments: list[str]) -> list[str]:
        link = self.link if _NO_LINKING.isdisjoint(arguments) else []
        # The flags of the user come after ours, so that they win. Their folders are searched first.
        folders = [each for each in self.compile if each.startswith("-I")]
        flags = [each for each in self.compile if each not in folders]
        return [*self.command, *flags, *arguments, *folders, *link]

    def show(self, part: str, arguments: list[str]) -> str:
        parts = {
            "": self.command_for(arguments),
            "command": self.command,
            "compile": self.compile,
            "link": ["-pthread", *self.link],
            "incdirs": [self.include],
            "libdirs": [self.lib],
            "libs": ["mpi"],
        }
        if part == "version":
            return f"{os.path.basename(sys.argv[0])}: Open MPI {self.release} (Language: {self.language})"
        if part not in parts:
            raise HelpError("unknown-part", f"--showme takes {', '.join(filter(None, parts))} or version.")
        return " ".join(parts[part])


def _setting(name: str, default: list[str]) -> list[str]:
    return shlex.split(os.environ[f"OMPI_{name}"]) if f"OMPI_{name}" in os.environ else default


def _require(compiler: str) -> None:
    if not find_executable(compiler, os.environ.get("PATH", os.defpath)):
        # The harness knows these words from Open MPI's wrappers, and makes the run a skip.
        text = f"The wrapper compiler was unable to find the specified compiler {compiler} in your PATH."
        raise HelpError("no-compiler-found", f"{text}\nInstall it.")


def ensure_library(prefix: str) -> None:
    """Build `include/` and `lib/` in the prefix, unless the harness has put them there from its cache."""
    if os.path.exists(f"{prefix}/lib"):
        return
    with open(f"{prefix}/build.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # `make -j` starts several wrappers at once
        if not os.path.exists(f"{prefix}/lib"):
            built = f"{prefix}/built-{os.getpid()}"
            _build(built)
            for each in ("include", "lib"):
                os.symlink(f"{built}/{each}", f"{prefix}/{each}")


def _build(directory: str) -> None:
    from pathlib import Path

    from mpibed_runtime.compiled.interface.build import build

    _require("gcc")
    build(Path(directory).absolute())


def build_library(argv: list[str]) -> int:
    """`mpibed-build-library DIRECTORY`, with which the harness fills its cache."""
    try:
        _build(argv[0])
    except HelpError as error:
        say(framed(error.text))
        return error.status
    return 0


def main(argv: list[str]) -> int:
    prefix = os.path.dirname(os.path.dirname(installed("mpicc")))
    shown = [each for each in argv if each.partition(":")[0] in ("-show", "--show", "-showme", "--showme")]
    arguments = [each for each in argv if each not in shown]
    try:
        ensure_library(prefix)
        wrapper = _Wrapper(os.path.basename(sys.argv[0]), prefix)
        if shown:
            print(wrapper.show(shown[0].partition(":")[2], arguments))
            return 0
        # Options alone are a question such as --version, with nothing to compile.
        has_input = any(each == "-" or not each.startswith("-") for each in arguments)
        command = wrapper.command_for(arguments) if has_input else [*wrapper.command, *arguments]
        _require(command[0])
        os.execvp(command[0], command)
    except HelpError as error:
        say(framed(error.text))
        return error.status
