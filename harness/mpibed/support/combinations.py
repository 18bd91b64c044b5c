"""How the values of a sweep are spelled: after `--matrix`, in labels, and in reports.

A value is in double quotes, as in CSV, wherever it could otherwise be misread. So what is shown can be typed.
"""

import re
from collections.abc import Iterable, Mapping

from mpibed.support.errors import UsageError
from mpibed.support.text import shortened

_VALUE = re.compile(r'\s*+(?:"(?P<quoted>(?:[^"]|"")*+)"\s*+|(?P<bare>[^,]*+))(?P<comma>,|\Z)')
_PLAIN = re.compile(r'[^\s,"]+')


def spelled(value: str) -> str:
    return value if _PLAIN.fullmatch(value) else '"{}"'.format(value.replace('"', '""'))


def assignments(values: Mapping[str, str]) -> list[str]:
    return [f"{name}={spelled(value)}" for name, value in values.items()]


def with_values(text: str, values: Mapping[str, str]) -> str:
    """Return, for people, a text such as "han on python with NP=2 ALGORITHM=ring"."""
    return f"{text} with {' '.join(assignments(values))}" if values else text


def label(case: str, target: str, values: Mapping[str, str]) -> str:
    """Return the name of a run in `-k`, JUnit and pytest."""
    return f"{case}[{target}]" + (f"[{','.join(assignments(values))}]" if values else "")


def parse_matrix(words: Iterable[str]) -> dict[str, list[str]]:
    """Read each `NAME=A,B`. A name that comes again gets more values."""
    matrix: dict[str, list[str]] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise UsageError(f"--matrix takes NAME=A,B, such as NP=2,4,8, not '{shortened(word)}'")
        values = matrix.setdefault(name.strip(), [])
        for match in _VALUE.finditer(text):
            if match["quoted"] is None and not match["bare"]:
                raise UsageError(
                    f"--matrix {shortened(word)}: a value is missing. For an empty one, write '{name}=\"\"'"
                )
            values.append(match["bare"].rstrip() if match["bare"] else match["quoted"].replace('""', '"'))
            if not match["comma"]:
                break
    return matrix
