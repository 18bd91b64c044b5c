"""The predefined datatypes and operations, as the standard defines them for 64-bit C and gfortran."""

from typing import NamedTuple

# The C types in which the driver reads and writes, with their sizes. A kind is an index into these.
KINDS = {
    "int": 4,
    "signed char": 1,
    "short": 2,
    "long": 8,
    "unsigned": 4,
    "unsigned char": 1,
    "unsigned short": 2,
    "unsigned long": 8,
    "float": 4,
    "double": 8,
    "long double": 16,
}
KIND_NAMES = list(KINDS)
KIND_SIZES = list(KINDS.values())


class Predefined(NamedTuple):
    name: str
    group: str  # of the standard's table of which operation takes which type
    elements: tuple[tuple[int, int], ...]  # each a displacement and a kind
    extent: int
    external: int  # its size in external32; 0 where the standard's versions differ

    @property
    def is_unsigned(self) -> bool:
        return KIND_NAMES[self.elements[0][1]].startswith("unsigned")


def _group(group: str, table: dict[str, str], twice: bool = False) -> list[Predefined]:
    """`table` gives the names of each kind. A name may end in its external size, as LONG:4."""
    made = []
    for kind, names in table.items():
        size, index, copies = KINDS[kind], KIND_NAMES.index(kind), 1 + twice
        elements = tuple((size * each, index) for each in range(copies))
        for name, _, external in (word.partition(":") for word in names.split()):
            made.append(
                Predefined(f"MPI_{name}", group, elements, size * copies, int(external or size * copies))
            )
    return made


def _with_index(name: str, kind: str) -> Predefined:
    place = max(KINDS[kind], KINDS["int"])
    elements = ((0, KIND_NAMES.index(kind)), (place, KIND_NAMES.index("int")))
    return Predefined(f"MPI_{name}", "pair", elements, 2 * place, 0)


_C_INTEGERS = {
    "int": "INT INT32_T",
    "signed char": "SIGNED_CHAR INT8_T",
    "short": "SHORT INT16_T",
    "long": "LONG:4 LONG_LONG INT64_T",
    "unsigned": "UNSIGNED UINT32_T",
    "unsigned char": "UNSIGNED_CHAR UINT8_T",
    "unsigned short": "UNSIGNED_SHORT UINT16_T",
    "unsigned long": "UNSIGNED_LONG:4 UNSIGNED_LONG_LONG UINT64_T",
}
_OTHER_INTEGERS = {
    "int": "INTEGER INTEGER4",
    "signed char": "INTEGER1",
    "short": "INTEGER2",
    "long": "INTEGER8 AINT OFFSET COUNT",
}
_FLOATS = {
    "double": "DOUBLE DOUBLE_PRECISION REAL8",
    "float": "FLOAT REAL REAL4",
    "long double": "LONG_DOUBLE",
}
_COMPLEX = {
    "float": "C_FLOAT_COMPLEX CXX_FLOAT_COMPLEX COMPLEX",
    "double": "C_DOUBLE_COMPLEX CXX_DOUBLE_COMPLEX DOUBLE_COMPLEX",
    "long double": "C_LONG_DOUBLE_COMPLEX CXX_LONG_DOUBLE_COMPLEX",
}
_INDEXED = {"FLOAT_INT": "float", "DOUBLE_INT": "double", "LONG_INT": "long", "SHORT_INT": "short"}

PREDEFINED = {
    each.name: each
    for each in (
        *_group("C integer", _C_INTEGERS),
        *_group("floating point", _FLOATS),
        *_group("byte", {"unsigned char": "BYTE"}),
        *_group("text", {"signed char": "CHAR", "int": "WCHAR:0"}),
        *_group("other integer", _OTHER_INTEGERS),
        *_group("logical", {"unsigned char": "C_BOOL CXX_BOOL", "int": "LOGICAL"}),
        *_group("complex", _COMPLEX, twice=True),
        *_group(
            "pair", {"int": "2INT 2INTEGER", "float": "2REAL", "double": "2DOUBLE_PRECISION"}, twice=True
        ),
        *(_with_index(name, kind) for name, kind in (_INDEXED | {"LONG_DOUBLE_INT": "long double"}).items()),
    )
}


class Operation(NamedTuple):
    """`step` is C that folds the next operand, x, into a. For a pair it folds (x, y) into (a, b)."""

    name: str
    groups: tuple[str, ...]
    step: str
    # The operands lie in a range in which every result is exact, whatever the order, on up to 8 ranks.
    low: int
    high: int


_INTEGERS = ("C integer", "other integer")
_ORDERED = (*_INTEGERS, "floating point")
_LOGICAL, _BITS = ("C integer", "logical"), (*_INTEGERS, "byte")
_ANY = (*_ORDERED, "byte", "text", "logical", "complex", "pair")

REPLACE = Operation("MPI_REPLACE", _ANY, "a = x, b = y;", 0, 100)
NO_OP = Operation("MPI_NO_OP", _ANY, "", 0, 100)
REDUCTIONS = (
    Operation("MPI_SUM", (*_ORDERED, "complex"), "a += x, b += y;", 0, 13),
    Operation(
        "MPI_MAX",
        _ORDERED,
        "if (is_unsigned ? (unsigned long)x > (unsigned long)a : x > a) a = x;",
        -100,
        100,
    ),
    Operation(
        "MPI_MIN",
        _ORDERED,
        "if (is_unsigned ? (unsigned long)x < (unsigned long)a : x < a) a = x;",
        -100,
        100,
    ),
    Operation(
        "MPI_PROD", (*_ORDERED, "complex"), "{ long re = a * x - b * y; b = a * y + b * x, a = re; }", -1, 2
    ),
    Operation("MPI_LAND", _LOGICAL, "a = a && x;", 0, 1),
    Operation("MPI_LOR", _LOGICAL, "a = a || x;", 0, 1),
    Operation("MPI_LXOR", _LOGICAL, "a = !a != !x;", 0, 1),
    Operation("MPI_BAND", _BITS, "a &= x;", -128, 127),
    Operation("MPI_BOR", _BITS, "a |= x;", -128, 127),
    Operation("MPI_BXOR", _BITS, "a ^= x;", -128, 127),
    Operation("MPI_MAXLOC", ("pair",), "if (x > a || (x == a && y < b)) a = x, b = y;", -2, 2),
    Operation("MPI_MINLOC", ("pair",), "if (x < a || (x == a && y < b)) a = x, b = y;", -2, 2),
)
USER_SUM = Operation("user sum", _ORDERED, "a += x;", 0, 13)
# A number 11m + c stands for the map t -> mt + c, modulo 11. Chaining maps does not commute.
USER_CHAIN = Operation(
    "user chain", _ORDERED, "a = a / 11 * (x / 11) % 11 * 11 + (a % 11 * (x / 11) + x) % 11;", 11, 120
)
BY_NAME = {each.name: each for each in (REPLACE, NO_OP, *REDUCTIONS, USER_SUM, USER_CHAIN)}


def operands(operation: Operation, element: Predefined, contributors: int) -> tuple[int, int]:
    """Return the lowest and highest operand that keep an operation on a type exact."""
    if element.group == "logical":
        return 0, 1
    if operation.name == "MPI_PROD":
        fits_a_byte = contributors <= 6
        return 0 if element.is_unsigned else -1, 2 if fits_a_byte else 1
    return operation.low, operation.high
