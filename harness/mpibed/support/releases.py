"""Ranges of releases, compared in plain version order.

Python's own specifiers treat candidates specially (`<5.0.0` leaves out 5.0.0rc6), so they are not used.
"""

import operator
import re
from collections.abc import Callable

from packaging.version import InvalidVersion, Version

from mpibed.support.sections import Texts, listed
from mpibed.support.text import shortened

Comparison = Callable[[Version, Version], bool]

_OPERATORS: dict[str, Comparison] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_CLAUSE = re.compile(r"(>=|<=|==|!=|>|<)?\s*(v?\d{1,9}(?:\.\d{1,9}){0,3}(?:-?(?:a|b|rc)\d{1,9})?)", re.I)


def parse_range(text: str) -> list[tuple[Comparison, Version]]:
    """Split a range into its clauses, or raise ValueError. A bare version means that release alone."""
    clauses = []
    for clause in text.split(","):
        match = _CLAUSE.fullmatch(clause.strip())
        sign, version = match.groups("==") if match else ("==", "")
        try:
            clauses.append((_OPERATORS[sign], Version(version)))
        except InvalidVersion:
            raise ValueError(
                f"'{shortened(text)}' is not a range of releases. Write one like '>=5.0.0rc4,<5.0.3', "
                f"with {', '.join(_OPERATORS)}"
            ) from None
    return clauses


def check_range(text: str) -> None:
    """Raise ValueError for a range that is malformed, ambiguous (as `<=5.0` is), or holds no release."""
    clauses = parse_range(text)
    for typed, (holds, bound) in zip(text.split(","), clauses, strict=True):
        if len(bound.release) < 3 and not bound.pre and holds not in (operator.ge, operator.lt):
            first = f"{bound.major}.{bound.minor}.0"
            raise ValueError(
                f"'{typed.strip()}' could mean {first} or the whole series. Give all three numbers, "
                f"or use >= and <, as in '>={first},<{bound.major}.{bound.minor + 1}'"
            )
    # If any release is in the range, then so is its lower bound or, after `>`, a version just above that.
    floors = [bound for holds, bound in clauses if holds in (operator.ge, operator.gt, operator.eq)]
    lowest = max(floors, default=Version("0"))
    just_above = Version(f"{lowest.public}+z")
    if not any(all(holds(each, bound) for holds, bound in clauses) for each in (lowest, just_above)):
        raise ValueError(
            f"no release is in '{shortened(text)}': all clauses must hold. For 'or', give a list"
        )


def three_numbers(release: Version) -> Version:
    """Spell MPICH's 4.1 as 4.1.0, since 4.1 alone would read as the series."""
    missing = ".0" * (3 - len(release.release))
    return Version(release.base_version + missing + str(release).removeprefix(release.base_version))


def in_ranges(release: Version, ranges: Texts | None) -> bool:
    """Say whether the release lies in any of the ranges."""
    return any(all(holds(release, bound) for holds, bound in parse_range(text)) for text in listed(ranges))
