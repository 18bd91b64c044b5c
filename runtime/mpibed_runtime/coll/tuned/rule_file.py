"""Reads the file that coll_tuned_dynamic_rules_filename names (coll_tuned_dynamic_file.c).

It is a stream of integers, with comments after `#`:

    COLLECTIVES, and for each:  ID  ROWS, and for each:  RANKS  RULES, and for each:
        BYTES  ALGORITHM  FANOUT  SEGMENT_SIZE

After a first line `rule-file-version-2`, a rule may have a fifth number on its line: the most requests.
"""

import re
from collections import deque

from mpibed_runtime.coll.base.slots import BLOCKING
from mpibed_runtime.coll.tuned.catalogue import Choice, Rules
from mpibed_runtime.mca.parameter import parse_integer

# Open MPI numbers the collectives in alphabetical order, with the neighbourhood ones last.
_BY_ID = sorted(BLOCKING, key=lambda name: (name.startswith("neighbor"), name))


class _Numbers:
    def __init__(self, text: str) -> None:
        version = re.match(r"rule-file-version-(\d+)", text)
        self._has_requests = bool(version and int(version[1]) > 1)
        lines = text[version.end() if version else 0 :].splitlines()
        self._left = deque(
            (row, parse_integer(word))
            for row, line in enumerate(lines)
            for word in re.findall(r"-?(?:0[xX][0-9a-fA-F]+|\d+)", line.partition("#")[0])
        )
        self._row = 0

    def take(self) -> int:
        if not self._left:
            raise ValueError("it ends too early")
        self._row, number = self._left.popleft()
        if number < 0:
            raise ValueError(f"line {self._row + 1} has a negative number")
        return number

    def choice(self) -> Choice:
        choice = Choice(self.take(), self.take(), self.take())
        if self._has_requests and self._left and self._left[0][0] == self._row:
            return choice._replace(max_requests=self.take())
        return choice


def read_rules(path: str) -> Rules:
    """Raises OSError, or a ValueError that says what is wrong."""
    with open(path, errors="replace") as file:
        numbers = _Numbers(file.read())
    rules: Rules = {}
    for _ in range(numbers.take()):
        if (collective := numbers.take()) >= len(_BY_ID):
            raise ValueError(f"there is no collective {collective}")
        rows = rules[_BY_ID[collective]] = {}
        for _ in range(numbers.take()):
            row = rows[numbers.take()] = {}
            for _ in range(numbers.take()):
                least = numbers.take()
                if least and not row:
                    raise ValueError("the first rule for a number of ranks must be for 0 bytes")
                row[least] = numbers.choice()
    return rules
