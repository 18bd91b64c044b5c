"""Declarations of MCA variables, and how their text becomes a value.

Each is declared once, at the top of the module that uses it:

    PRIORITY = Parameter("coll_tuned_priority", 30, "Priority of the tuned component")
    HAN: Parameter[int] = Parameter("coll_han_priority", lambda series: series.coll.han_priority, "...")
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from mpibed_runtime.series import Series

T = TypeVar("T", bool, int, str)

declared: dict[str, Parameter[bool] | Parameter[int] | Parameter[str]] = {}
"""Every parameter of the modules imported so far, under each of its names."""

# The groups are the sign, the digits (hexadecimal, octal or decimal), and a suffix.
_INTEGER = r"\s*([+-]?)(0x[0-9a-f]+|0[0-7]*|[1-9][0-9]*)([kmg]?)"
_MULTIPLIERS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_TRUE = ("true", "t", "enabled", "yes", "y")
_FALSE = ("false", "f", "disabled", "no", "n")
_LEVELS = {
    "none": -1,
    "error": 0,
    "component": 10,
    "warn": 20,
    "info": 40,
    "trace": 60,
    "debug": 80,
    "max": 100,
}


class Parameter(Generic[T]):
    """A variable's name, default and help. The default's type is the variable's type.

    `synonyms` and `deprecated` are further names for the same value; the latter also show a warning.
    `parse` turns text into a value, or raises a ValueError that says what is valid. `exists` tells whether a
    series has the variable, so that `ompi_info` can leave it out of the other.
    """

    def __init__(
        self,
        name: str,
        default: T | Callable[[Series], T],
        help: str,
        *,
        synonyms: tuple[str, ...] = (),
        deprecated: tuple[str, ...] = (),
        parse: Callable[[str], T] | None = None,
        exists: Callable[[Series], bool] = lambda series: True,
    ) -> None:
        self.name = name
        self.default: T | Callable[[Series], T] = default
        self.help = help
        self.deprecated = deprecated
        self.names = (name, *synonyms, *deprecated)
        self.parse: Callable[[str], T] | None = parse
        self.exists = exists
        declared.update(dict.fromkeys(self.names, self))

    def default_in(self, series: Series) -> T:
        return self.default(series) if callable(self.default) else self.default

    def value_of(self, text: str, series: Series) -> T:
        if self.parse:
            return self.parse(text)
        default = self.default_in(series)
        if isinstance(default, bool):
            return parse_boolean(text)
        if isinstance(default, int):
            return parse_integer(text)
        return text


def verbosity(name: str, *, synonyms: tuple[str, ...] = ()) -> Parameter[int]:
    """Declare a verbosity level, which also takes names such as `debug`."""
    return Parameter(name, 0, "Verbosity level", synonyms=synonyms, parse=_parse_level)


def parse_integer(text: str) -> int:
    """Read a number as C's strtol does, with an optional k, m or g. Anything else is 0."""
    if _is_plain_number(text):
        return int(text)
    match = re.match(_INTEGER, text.lower())
    if not match:
        return 0
    sign, digits, suffix = match.groups()
    if digits.startswith("0x"):
        base = 16
    elif digits.startswith("0"):
        base = 8
    else:
        base = 10
    return int(sign + digits, base) * _MULTIPLIERS[suffix]


def _is_plain_number(text: str) -> bool:
    """Most numbers are, which spares a rank the pattern: compiling it takes a fifth of MPI_Init."""
    return text == "0" or (text.isascii() and text.isdecimal() and not text.startswith("0"))


def parse_boolean(text: str) -> bool:
    word = text.strip().lower()
    digits = word[1:] if word.startswith(("+", "-")) else word
    if digits.isdecimal() or not digits:
        return parse_integer(word) != 0
    if word not in _TRUE + _FALSE:
        raise ValueError(f"an integer, or one of {', '.join(_TRUE + _FALSE)}")
    return word in _TRUE


def _parse_level(text: str) -> int:
    word = text.strip().lower()
    if word in _LEVELS:
        return _LEVELS[word]
    if not _is_plain_number(word) and not re.match(_INTEGER, word):
        raise ValueError(f"an integer, or one of {', '.join(_LEVELS)}")
    return parse_integer(word)
