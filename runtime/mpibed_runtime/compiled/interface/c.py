"""Writes mpi.h, and the stubs and symbols of the library."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mpibed_runtime.compiled.decoding import STRINGS
from mpibed_runtime.compiled.interface import TEMPLATES, fill, functions_in
from mpibed_runtime.compiled.interface.constants import integer_constants
from mpibed_runtime.compiled.library import sentinel_symbols
from mpibed_runtime.compiled.predefined import (
    COMM_CLASSES,
    FIRST_DYNAMIC,
    HANDLE_KINDS,
    SYNONYMS,
    HandleKind,
    symbol_of,
)
from mpibed_runtime.compiled.table import F08, F77, C, Function, split_annotation

#: Headers of functions that the runtime lacks. Each gets a stub, which ends the job with its name.
LACKING_HEADERS = ("mpi-tools.h", "mpi-ext.h")

_TYPES = {
    **dict.fromkeys(("int", "bool", "Index"), "int"),
    **{kind: f"MPI_{kind}" for kind in (*HANDLE_KINDS, "Aint", "Offset", "Count")},
    **dict.fromkeys(COMM_CLASSES, "MPI_Comm"),
    **dict.fromkeys(("Buffer", "Value", "SmallValue"), "void *"),
    **dict.fromkeys(("str", "InText"), "const char *"),
    **dict.fromkeys(("OutStatus", "InOutStatus", "OutStatuses"), "MPI_Status *"),
    "ConstBuffer": "const void *",
    "OutText": "char *",
    "Texts": "char **",
    "TextRows": "char ***",
    "InStatus": "const MPI_Status *",
    "InF77Status": "const MPI_Fint *",
    "OutF77Status": "MPI_Fint *",
    "InF08Status": "const MPI_F08_status *",
    "OutF08Status": "MPI_F08_status *",
}
_ONLY_IN_C = {"argc": "int *", "argv": "char ***"}


def _declaration(name: str, annotation: str) -> str:
    form, kind = split_annotation(annotation)
    if kind == "OnlyInC":
        return f"{_ONLY_IN_C[name]} {name}"
    if kind == "Ranges":
        return f"int {name}[][3]"
    if kind.endswith("_function"):
        return f"MPI_{kind} * {name}"
    if form and kind in ("Address", "Value", "SmallValue"):  # `void **`, which the standard spells so
        return f"void * {name}"
    return f"{'const ' if form == 'Array' else ''}{_TYPES[kind]}{' *' if form else ''} {name}"


def _parameter_list(function: Function) -> str:
    declarations = (_declaration(name, annotation) for name, annotation in function.parameters)
    return ", ".join(declarations).replace("* ", "*") or "void"


def _handle_declarations(kind: HandleKind) -> Iterator[str]:
    handle = f"MPI_{kind.name}"
    yield f"typedef struct ompi_{kind.struct}_t *{handle};"
    for name in kind.predefined:
        yield f"extern struct ompi_predefined_{kind.struct}_t {symbol_of(kind, name)};"
        yield f"#define MPI_{name} MPIBED_HANDLE({handle}, {symbol_of(kind, name)})"
    for prefix in (f"{each}_{_short(kind)}" for each in ("MPI", "PMPI")):
        yield f"MPI_Fint {prefix}_c2f({handle} handle);"
        yield f"{handle} {prefix}_f2c(MPI_Fint handle);"


def _short(kind: HandleKind) -> str:
    return "Type" if kind.name == "Datatype" else kind.name


def header() -> str:
    constants = [f"#define {name} {f'({n})' if n < 0 else n}" for name, n in integer_constants().items()]
    handles = [line for kind in HANDLE_KINDS.values() for line in _handle_declarations(kind)]
    handles += [f"#define MPI_{synonym} MPI_{name}" for synonym, name in SYNONYMS.items()]
    prototypes = [
        f"int {prefix}{function.name}({_parameter_list(function)});"
        for function in functions_in(C)
        for prefix in ("", "P")
    ]
    return fill(
        "mpi.h", constants="\n".join(constants), handles="\n".join(handles), prototypes="\n".join(prototypes)
    )


def _c_stub(function: Function) -> str:
    words = "".join(f", (word) {name}" for name, _ in function.parameters)
    body = f'word words[] = {{CALLER{words}}}; return mpibed_enter("{C} {function.name}", words);'
    name = function.name
    return f"int P{name}({_parameter_list(function)}) {{ {body} }}\nALIAS({name}, P{name})"


def _fortran_stub(function: Function, language: str) -> str:
    """A Fortran stub takes addresses, then that of `ierror`, and then the lengths of the strings."""
    given = [f"a{index}" for index, (_, kind) in enumerate(function.parameters) if kind != "OnlyInC"]
    lengths = [f"n{index}" for index, (_, kind) in enumerate(function.parameters) if kind in STRINGS]
    words = [f"a{index}" if f"a{index}" in given else "0" for index in range(len(function.parameters))]
    parameters = [*(f"word {each}" for each in given), "int *ierror", *(f"word {each}" for each in lengths)]
    body = (
        f"word words[] = {{{', '.join(['CALLER', *words, *lengths])}}}; "
        f'int code = mpibed_enter("{language} {function.name}", words); if (ierror) *ierror = code;'
    )
    symbol = function.name.lower() + ("_f08_" if language == F08 else "_")
    return f"void p{symbol}({', '.join(parameters)}) {{ {body} }}\nALIAS({symbol}, p{symbol})"


def _handle_definitions(kind: HandleKind) -> Iterator[str]:
    symbols = [symbol_of(kind, name) for name in kind.predefined]
    struct, handle, table = (
        f"ompi_predefined_{kind.struct}_t",
        f"MPI_{kind.name}",
        f"mpibed_{kind.name.lower()}",
    )
    yield f"struct {struct} {{ word padding[{kind.symbol_bytes} / sizeof(word)]; }} {', '.join(symbols)};"
    yield f"void *const {table}[] = {{&{', &'.join(symbols)}}};"
    prefix, known = f"MPI_{_short(kind)}", f"{table}, {len(symbols)}"
    yield f"MPI_Fint P{prefix}_c2f({handle} handle) {{ return to_fortran(handle, {known}); }}"
    yield f"{handle} P{prefix}_f2c(MPI_Fint handle) {{ return to_c(handle, {known}); }}"
    yield from (f"ALIAS({prefix}_{way}, P{prefix}_{way})" for way in ("c2f", "f2c"))
    yield from (f"ALIAS(mpibed_{kind.name.lower()}_{test}_, {test})" for test in ("equal", "unequal"))


def _lacking_stubs() -> Iterator[str]:
    text = "".join((TEMPLATES / each).read_text() for each in LACKING_HEADERS)
    for name in re.findall(r"^int (\w+)\(", text, re.M):
        yield f'int lacking_{name}(void) {{ return mpibed_enter("{C} {name}", 0); }}'
        fortran = [f"{name.lower()}_"] if name.startswith("MPIX") else []
        yield from (f"ALIAS({symbol}, lacking_{name})" for symbol in (name, f"P{name}", *fortran))


def stubs() -> str:
    sentinels = list(sentinel_symbols())
    lines = [
        *(line for kind in HANDLE_KINDS.values() for line in _handle_definitions(kind)),
        f"MPI_Status {', '.join(f'{each} __attribute__((aligned(16)))' for each in sentinels)};",
        f"void *const mpibed_sentinels[] = {{&{', &'.join(sentinels)}}};",
        *map(_c_stub, functions_in(C)),
        *(_fortran_stub(each, language) for language in (F77, F08) for each in functions_in(language)),
        *_lacking_stubs(),
    ]
    return fill("stubs.c", first_dynamic=str(FIRST_DYNAMIC), generated="\n".join(lines))
