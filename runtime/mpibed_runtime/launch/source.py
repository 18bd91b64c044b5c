"""Reads a Python program and its own modules, to tell whether its ranks may be forked from the daemon.

Forked ranks share a hash seed, already have the daemon's modules, and end without running C's exit handlers.
A program that might notice any of this gets a new interpreter for each rank. So does one that imports an
unknown library, because only the program's own files are read.
"""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from opcode import opmap
from types import CodeType
from typing import NamedTuple

from mpibed_runtime.shadowing import shadowed_names

from .interpreter import PythonProgram

_KNOWN_LIBRARIES = sys.stdlib_module_names | {"mpi4py", "mpibed_runtime", "numpy"}
# These names run C code, or Python code that is in none of the program's imports.
_RUNS_OTHER_CODE = {"ctypes", "ctypeslib", "f2py", "importlib", "runpy", "__import__", "exec"}
_HASH_NAMES = {"hash", "__hash__", "set", "frozenset"}
# An expression such as `a.keys() & b` makes a set without naming one.
_SET_OF_KEYS = re.compile(rb"\.(keys|items)\(\)\s*[-&|^]")
_BUILD_SET = opmap["BUILD_SET"]
# Matches `import a, b` and `from a import b`. The groups are the module after `from`, and the imported names.
_IMPORT = re.compile(rb"(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([\w \t,.]*)", re.MULTILINE)


class ProgramSource(NamedTuple):
    libraries: frozenset[str]  # that it imports, other than its own modules
    needs_new_interpreter: bool
    depends_on_hashes: bool  # it calls `hash`, or has a set, whose order follows the hashes


def read_source(program: PythonProgram) -> ProgramSource:
    """Read the program, and each module beside it that it imports. Call this in the ranks' directory."""
    script = _script_of(program)
    folder = os.path.dirname(os.path.realpath(script)) if script else os.getcwd()
    folders = [folder, *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    pending = [_read(script) if script else os.fsencode(program.target)]
    imported: set[str] = set()
    libraries: set[str] = set()
    codes: list[CodeType] = []
    keys_as_set = False
    while pending:
        text = pending.pop()
        codes += _code_objects(text)
        keys_as_set |= bool(_SET_OF_KEYS.search(text))
        for name in set(_imports(text)) - imported:
            imported.add(name)
            own = os.path.join(folder, f"{name}.py")
            if os.path.isfile(own):
                pending.append(_read(own))
            else:
                libraries.add(name)
    names = {name for code in codes for name in code.co_names}
    is_installed_module = program.mode == "-m" and not script
    has_unread_code = (
        is_installed_module
        or not libraries <= _KNOWN_LIBRARIES
        or not _RUNS_OTHER_CODE.isdisjoint(names | libraries)
    )
    return ProgramSource(
        frozenset(libraries),
        needs_new_interpreter=has_unread_code or bool(shadowed_names(folders)),
        depends_on_hashes=keys_as_set or bool(names & _HASH_NAMES) or any(map(_makes_a_set, codes)),
    )


def _script_of(program: PythonProgram) -> str | None:
    """Return the program's main file. There is none for -c, or for -m with an installed module."""
    if not program.mode:
        return program.target
    if program.mode == "-c":
        return None
    if program.target in ("mpi4py", "mpi4py.run"):  # these run the file that follows them
        path = program.arguments[0] if program.arguments else ""
    else:
        path = f"{program.target.replace('.', os.sep)}.py"
    return path if os.path.isfile(path) else None


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # the ranks will report the error when they run the program
        return b""


def _imports(text: bytes) -> Iterator[str]:
    """Yield the top-level package of each import. A relative import yields "", an unknown library."""
    for from_module, names in _IMPORT.findall(text):
        modules = [from_module] if from_module else names.split(b",")
        for module in modules:
            if words := module.split():  # such as `numpy.linalg as la`
                yield words[0].partition(b".")[0].decode()


def _code_objects(text: bytes) -> Iterator[CodeType]:
    """Yield the compiled code of a module, and of each function and class in it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            pending = [compile(text, "", "exec", dont_inherit=True)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the ranks will report it
        return
    while pending:
        code = pending.pop()
        yield code
        pending += (each for each in code.co_consts if isinstance(each, CodeType))


def _makes_a_set(code: CodeType) -> bool:
    opcodes = code.co_code[::2]  # each is followed by one byte of argument
    return _BUILD_SET in opcodes or any(isinstance(each, frozenset) for each in code.co_consts)
