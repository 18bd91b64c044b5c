"""The table of MPI functions: each one's name, parameters and Python code.

A parameter has the standard's name, since Fortran can pass it by keyword. Its annotation is read as text, and
is one of the kinds in `kinds`, alone or as `Out[kind]`, `InOut[kind]`, `Array[kind]` or `OutArray[kind]`.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

C, F77, F08 = "c", "f77", "f08"  # F77 stands for both mpif.h and the module `mpi`

# The modules of `calls`. A process imports the second group only when it calls one of their functions.
COMMON = ("environment", "p2p", "requests", "collectives", "communicators", "groups", "datatypes")
OTHERS = (
    *("operations", "attributes", "errors", "info", "topologies"),
    *("windows", "files", "dynamic", "sessions", "removed"),
)

F = TypeVar("F", bound=Callable[..., Any])
Parameters = Sequence[tuple[str, str]]  # each one's name and annotation


class Function(NamedTuple):
    name: str
    parameters: Parameters
    run: Callable[..., None]
    languages: tuple[str, ...]


FUNCTIONS: dict[tuple[str, str], Function] = {}  # by language and name


def define(
    name: str, parameters: Parameters, run: Callable[..., None], languages: tuple[str, ...] = (C, F77, F08)
) -> None:
    function = Function(f"MPI_{name}", parameters, run, languages)
    FUNCTIONS.update({(language, function.name): function for language in languages})


def parameters_of(function: Callable[..., Any]) -> Parameters:
    return [(name, kind) for name, kind in function.__annotations__.items() if name != "return"]


def call(function: F) -> F:
    """Define `MPI_<name>` in every language."""
    define(function.__name__, parameters_of(function), function)
    return function


def call_in(*languages: str, name: str = "") -> Callable[[F], F]:
    """Define a function that only some languages have, or that differs between them."""

    def register(function: F) -> F:
        define(name or function.__name__, parameters_of(function), function, languages)
        return function

    return register


def load(modules: Sequence[str]) -> None:
    for module in modules:
        importlib.import_module(f"mpibed_runtime.compiled.calls.{module}")


def has_all(symbols: Iterable[str]) -> bool:
    """Say whether the functions behind these symbols of the library are loaded."""
    loaded = {name.lower() for _, name in FUNCTIONS} | {"mpi_wtime", "mpi_wtick"}
    return all(each.lower().removeprefix("p").rstrip("_").removesuffix("_f08") in loaded for each in symbols)


def split_annotation(annotation: str) -> tuple[str, str]:
    """Split "Out[int]" into "Out" and "int". A plain kind has the form ""."""
    form, _, kind = annotation.removesuffix("]").rpartition("[")
    return form, kind
