"""Writes mpif.h, and the source of the modules `mpi` and `mpi_f08`.

The modules hold only declarations, so that nothing of them needs linking. They check the type of every
argument but a buffer. As in Open MPI, a buffer is passed by its address, so a section may be copied.
"""

from __future__ import annotations

from collections.abc import Iterator

from mpibed_runtime.compiled.interface import fill, functions_in
from mpibed_runtime.compiled.interface.constants import integer_constants
from mpibed_runtime.compiled.predefined import (
    COMM_CLASSES,
    HANDLE_KINDS,
    SENTINELS,
    SYNONYMS,
    common_block,
    f08_symbol,
)
from mpibed_runtime.compiled.table import F08, F77, Function, split_annotation

_OWN_CONSTANTS = {
    "MPI_STATUS_SIZE": 6,
    "MPI_SOURCE": 1,
    "MPI_TAG": 2,
    "MPI_ERROR": 3,
    "MPI_INTEGER_KIND": 4,
    **{f"MPI_{each}_KIND": 8 for each in ("ADDRESS", "OFFSET", "COUNT")},
    **{f"MPI_COMBINER_{name}_INTEGER": n for name, n in (("HVECTOR", 4), ("HINDEXED", 7), ("STRUCT", 10))},
}
# Programs test whether an optional type exists by comparing it with the null one.
_ABSENT_TYPES = dict.fromkeys(("INTEGER16", "REAL2", "COMPLEX4"), "DATATYPE_NULL")

_CHARACTER = "character(len=*)"
# The type of each kind of parameter, and its shape if it is always an array.
_TYPES = {
    **dict.fromkeys(("int", "Index", "SmallValue"), ("integer", "")),
    **dict.fromkeys(("Aint", "Offset", "Count", "Value"), ("integer(8)", "")),
    **dict.fromkeys(("str", "InText", "OutText"), (_CHARACTER, "")),
    **dict.fromkeys(("InF77Status", "OutF77Status"), ("integer", "(6)")),
    **dict.fromkeys(("InF08Status", "OutF08Status"), ("type(MPI_Status)", "")),
    "bool": ("logical", ""),
    "Ranges": ("integer", "(3, *)"),
    "Texts": (_CHARACTER, "(*)"),
    "TextRows": (_CHARACTER, "(count, *)"),
}


def _type_and_shape(kind: str, language: str) -> tuple[str, str]:
    if kind in _TYPES:
        return _TYPES[kind]
    if kind in HANDLE_KINDS or kind in COMM_CLASSES:
        return "integer" if language == F77 else f"type(MPI_{kind if kind in HANDLE_KINDS else 'Comm'})", ""
    if kind == "OutStatuses":
        return ("integer", "(6, *)") if language == F77 else ("type(MPI_Status)", "(*)")
    assert kind.endswith("Status")
    return ("integer", "(6)") if language == F77 else ("type(MPI_Status)", "")


def _declaration(name: str, annotation: str, language: str) -> str:
    form, kind = split_annotation(annotation)
    if kind in ("Buffer", "ConstBuffer", "Address"):  # an address may be an integer or a `c_ptr`
        return f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}\ntype(*) :: {name}(*)"
    if kind.endswith("_function"):
        return f"external :: {name}"
    declared, shape = _type_and_shape(kind, language)
    return f"{declared} :: {name}{'(*)' if form.endswith('Array') else shape}"


def _interface(function: Function, prefix: str, language: str) -> str:
    name = prefix + function.name
    parameters = [(each.rstrip("_"), kind) for each, kind in function.parameters if kind != "OnlyInC"]
    generic, specific = (name, f"{name}_f08") if language == F08 else ("", name)
    lines = [
        f"interface {generic}",
        f"subroutine {specific}({', '.join([*(each for each, _ in parameters), 'ierror'])})",
        "import",
        *(_declaration(each, kind, language) for each, kind in parameters),
        f"integer{', optional' if language == F08 else ''} :: ierror",
        "end subroutine\nend interface",
    ]
    return "\n".join(lines)


def _interfaces(language: str) -> str:
    functions = [each for each in functions_in(language) if language == F08 or _is_current(each)]
    return "\n".join(_interface(each, prefix, language) for each in functions for prefix in ("", "P"))


def _is_current(function: Function) -> bool:
    """Old programs pass the removed and deprecated calls anything, so those get no interface."""
    return F08 in function.languages or function.name == "MPI_Buffer_detach"


def _integers() -> dict[str, int]:
    # A Fortran string has no zero byte at its end.
    shared = {name: n - name.startswith("MPI_MAX_") for name, n in integer_constants().items()}
    return shared | _OWN_CONSTANTS


def _handles() -> Iterator[tuple[str, str, int]]:
    """Yield the type, name and value of each predefined handle."""
    for kind in HANDLE_KINDS.values():
        values = {name: index for index, name in enumerate(kind.predefined)}
        values |= {name: values[same] for name, same in (SYNONYMS | _ABSENT_TYPES).items() if same in values}
        yield from ((f"MPI_{kind.name}", f"MPI_{name}", value) for name, value in values.items())


def _sentinel(name: str, language: str) -> tuple[str, str]:
    """Give a sentinel's type and shape."""
    if name.startswith("ARGV"):
        return "character", "(1,1)" if name == "ARGVS_NULL" else "(1)"
    if name.startswith("STATUS"):
        several = name == "STATUSES_IGNORE"
        if language == F08:
            return "type(MPI_Status)", "(1)" if several else ""
        return "integer", "(6,1)" if several else "(6)"
    return "integer", "" if name in ("BOTTOM", "IN_PLACE") else "(1)"


def _as_lines(statements: list[str]) -> str:
    """Lay statements out so that they suit both fixed and free form."""
    return "\n".join(f"      {each}" for each in statements)


def include_file() -> str:
    statements = []
    for name, value in (_integers() | {name: value for _, name, value in _handles()}).items():
        kind = "integer(8)" if name == "MPI_DISPLACEMENT_CURRENT" else "integer"
        statements += [f"{kind} {name}", f"parameter ({name}={value})"]
    for name in SENTINELS:
        declared, shape = _sentinel(name, F77)
        statements += [f"{declared} MPI_{name}{shape}", f"common /{common_block(name)}/ MPI_{name}"]
    return fill("mpif.h", constants=_as_lines(statements), common=fill("common.inc"))


def _f08_constants() -> Iterator[str]:
    for name, value in _integers().items():
        yield f"integer{'(8)' if name == 'MPI_DISPLACEMENT_CURRENT' else ''}, parameter :: {name} = {value}"
    for kind, name, value in _handles():
        yield f"type({kind}), parameter :: {name} = {kind}({value})"
    for name in SENTINELS:
        declared, shape = _sentinel(name, F08)
        yield f'{declared}, bind(C, name="{f08_symbol(name)}") :: MPI_{name}{shape}'


def _handle_types() -> Iterator[str]:
    for kind in HANDLE_KINDS:
        yield f"type, bind(C) :: MPI_{kind}\ninteger :: MPI_VAL\nend type"
    for operator, test in (("==", "equal"), ("/=", "unequal")):
        yield f"interface operator({operator})"
        for kind in HANDLE_KINDS:
            yield f"elemental logical function mpibed_{kind.lower()}_{test}(a, b)"
            yield f"import\ntype(MPI_{kind}), intent(in) :: a, b\nend function"
        yield "end interface"


def _sizeof() -> Iterator[str]:
    """MPI_Sizeof has one procedure for each type, which the library names by its size."""
    types = [("integer", kind) for kind in (1, 2, 4, 8)] + [("logical", 4), ("character", 1)]
    types += [(name, kind) for name in ("real", "complex") for kind in (4, 8)]
    yield "interface MPI_Sizeof"
    for name, kind in types:
        yield f"subroutine mpibed_sizeof_{name}{kind * 2 if name == 'complex' else kind}(x, size, ierror)"
        yield f"{name}(kind={kind}), intent(in) :: x(..)\ninteger :: size\ninteger, optional :: ierror"
        yield "end subroutine"
    yield "end interface"


def modules() -> str:
    return fill(
        "modules.f90",
        types="\n".join([*_handle_types(), *_sizeof()]),
        f77_interfaces=_interfaces(F77),
        f08_constants="\n".join(_f08_constants()),
        f08_interfaces=_interfaces(F08),
        common=fill("common.inc"),
    )
