"""Programs as the 64-bit words that `images/hunt/driver.c` reads, and the tables that it is compiled with."""

from array import array
from collections.abc import Collection, Iterable
from typing import Any

from mpibed.hunting.programs.code import Array, At, Field, Layout, Out, PerRank, Program, Variable
from mpibed.hunting.programs.elements import BY_NAME, KINDS
from mpibed.hunting.programs.functions import CONSTANTS, HANDLES, SIGNATURES

# The driver's `enum tag`.
_NUMBER, _CONSTANT, _LONG, _INT, _OUT, _AT, _SOURCE, _TAG, _ARRAY, _PER_RANK, _LAYOUT = range(11)
_ITEM_TYPES = ("int", "MPI_Aint", "MPI_Datatype", "MPI_Request")
_FUNCTIONS = {name: index for index, name in enumerate(SIGNATURES)}
_CONSTANTS = {name: index for index, name in enumerate(CONSTANTS)}


def encode(program: Program) -> bytes:
    """A trial is its length, its range of operands, its count of variables, its calls, and its layouts."""
    words = [0, *program.operands, len(program.variables), len(program.calls)]
    extend = words.extend
    layouts: dict[int, tuple[Layout, list[int]]] = {}

    def add(arguments: Iterable[Any]) -> None:
        # Most of a hunt's own time goes here, so the commonest kinds come first.
        for argument in arguments:
            kind = type(argument)
            if kind is int:
                extend((_NUMBER, argument))
            elif kind is Out:
                extend((_OUT, argument.variable.slot))
            elif kind is str:
                extend((_CONSTANT, _CONSTANTS[argument]))
            elif kind is Variable:
                extend((_INT if argument.ctype == "int" else _LONG, argument.slot))
            elif kind is Array:
                extend((_ARRAY, _ITEM_TYPES.index(argument.ctype), len(argument.items)))
                add(argument.items)
            elif kind is Layout:
                extend((_LAYOUT, 0))
                layouts.setdefault(id(argument), (argument, []))[1].append(len(words) - 1)
            elif kind is PerRank:
                words.append(_PER_RANK)
                add(argument.values)
            elif kind is At:
                extend((_AT, argument.variable.slot, argument.offset))
            elif kind is Field:
                extend((_SOURCE if argument.name == "MPI_SOURCE" else _TAG, argument.status.slot))
            else:
                extend((_NUMBER, argument or 0))

    for function, arguments, ranks in program.calls:
        extend((_FUNCTIONS[function], ranks, len(arguments)))
        add(arguments)
    for layout, uses in layouts.values():
        for use in uses:
            words[use] = len(words)
        words += (layout.extent, len(layout.elements))
        for element in layout.elements:
            words += element
    words[0] = len(words)
    return array("q", words).tobytes()


def tables(declared: Collection[str]) -> str:
    """Return the header with what the driver knows of MPI. `declared` has the names in the target's mpi.h."""

    def is_there(name: str) -> bool:
        return name in declared or not name.isidentifier() or not name.startswith("MPI_")

    calls = [
        f"case {_FUNCTIONS[name]}: return {name}({', '.join(map(_cast, signature, range(len(signature))))});"
        for name, signature in SIGNATURES.items()
        if is_there(name)
    ]
    macros = {
        "KINDS(X)": (f"X({index}, {name})" for index, name in enumerate(KINDS)),
        "STEPS": (f"case {index}: {each.step} break;" for index, each in enumerate(BY_NAME.values())),
        "ITEM_SIZES": (f"sizeof({name})," for name in _ITEM_TYPES),
        "CONSTANTS": (f"(long)({name if is_there(name) else 0})," for name in CONSTANTS),
        "CALLS": calls,
    }
    return "".join(_macro(name, lines) for name, lines in macros.items())


def _cast(letter: str, index: int) -> str:
    return f"a[{index}]" if letter == "n" else f"({HANDLES.get(letter, 'void *')})a[{index}]"


def _macro(name: str, lines: Iterable[str]) -> str:
    return " \\\n    ".join([f"#define {name}", *lines]) + "\n"
