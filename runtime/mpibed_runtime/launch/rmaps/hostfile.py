"""Hostfiles: one host on each line, with optional `slots=N` and `max_slots=N`."""

import re
from typing import NamedTuple

from mpibed_runtime.launch.options import NotModelledError
from mpibed_runtime.launch.options.words import whole_number
from mpibed_runtime.launch.textfile import read_lines
from mpibed_runtime.mca.help import HelpError

_SLOTS = ("slots", "slot", "cpu", "count")
_MAX_SLOTS = r"(slots?|cpu|count)[-_]max|max[-_](slots?|cpu|count)"


class Entry(NamedTuple):
    name: str
    slots: int | None
    max_slots: int = 0


def read_hostfile(path: str, status: int = 1) -> list[Entry]:
    """Return an entry for each host. One on several lines has a slot for each; `^name` removes one."""
    entries: dict[str, Entry] = {}
    for number, line in read_lines(path, "hostfile", status):
        try:
            entry = _entry(line)
            if earlier := entries.get(entry.name):
                if entry.slots is not None:
                    raise ValueError(f"the slots of {entry.name} are given more than once")
                entry = earlier._replace(slots=1 + (1 if earlier.slots is None else earlier.slots))
        except ValueError as error:
            text = f"The hostfile {path} has a parse error on line {number}: {error}.\n\n  {line[:200]}"
            raise HelpError("parse_error", text, status) from None
        entries[entry.name] = entry
    return [entry for name, entry in entries.items() if name[0] != "^" and f"^{name}" not in entries]


def _entry(line: str) -> Entry:
    name, *words = "=".join(part.strip() for part in line.split("=")).split()
    name = name.rpartition("@")[2]
    if not re.fullmatch(r"[\^+]?\w[\w.-]*", name, re.ASCII):
        raise ValueError("write a host's name first, then for example slots=4")
    slots, max_slots = None, 0
    for key, equals, value in (word.partition("=") for word in words):
        is_maximum = re.fullmatch(_MAX_SLOTS, key)
        if is_maximum or key in _SLOTS:
            if (count := whole_number(value)) is None:
                raise ValueError(f"{key} takes a whole number, as in {key}=4")
            slots, max_slots = (slots, count) if is_maximum else (count, max_slots)
        elif equals and key not in ("username", "user-name", "user_name", "port"):
            raise ValueError(f"{key!r} is unknown; use slots or max_slots")
    if max_slots and max_slots < (slots or 0):
        raise ValueError("max_slots is less than slots")
    return Entry(name, max_slots if max_slots and slots is None else slots, max_slots)


def relative_index(name: str, status: int) -> int | None:
    """Return 2 for `+n2`, the third host of the allocation, and None for a real name."""
    if not name.startswith("+"):
        return None
    if name[1:2].lower() == "e":
        raise NotModelledError(f"the request for empty hosts, {name}")
    if name[1:2].lower() != "n" or (index := whole_number(name[2:])) is None:
        text = f"{name} is not a relative host; write +n0, +n1, ..."
        raise HelpError("invalid-relative-node-syntax", text, status)
    return index
