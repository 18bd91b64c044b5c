"""Hostfiles: one host on each line, with optional `slots=N` and `max_slots=N`."""

import re
from typing import NamedTuple

from mpibed_runtime.launch.options import NotModelledError
from mpibed_runtime.launch.options.values import read_lines, whole_number
from mpibed_runtime.mca.help import HelpError

# Open MPI has several spellings of each key.
_SLOTS = ("slots", "slot", "cpu", "count")
_MAX_SLOTS = r"(slots?|cpu|count)[-_]max|max[-_](slots?|cpu|count)"


class HostEntry(NamedTuple):
    name: str
    slots: int | None  # None: not given
    max_slots: int = 0  # 0: no limit


def read_hostfile(path: str, status: int = 1) -> list[HostEntry]:
    """Return an entry for each host.

    Each further line that names a host adds a slot to it. A line `^name` leaves that host out.
    """
    entries: dict[str, HostEntry] = {}
    for number, line in read_lines(path, "hostfile", status):
        try:
            entry = _entry(line)
            if earlier := entries.get(entry.name):
                if entry.slots is not None:
                    raise ValueError(f"the slots of {entry.name} are given more than once")
                slots_so_far = 1 if earlier.slots is None else earlier.slots
                entry = earlier._replace(slots=slots_so_far + 1)
        except ValueError as error:
            text = f"The hostfile {path} has a parse error on line {number}: {error}.\n\n  {line[:200]}"
            raise HelpError("parse_error", text, status) from None
        entries[entry.name] = entry
    hosts = [entry for entry in entries.values() if not entry.name.startswith("^")]
    return [entry for entry in hosts if f"^{entry.name}" not in entries]


def _entry(line: str) -> HostEntry:
    line = "=".join(part.strip() for part in line.split("="))  # `slots = 4` is `slots=4`
    name, *words = line.split()
    name = name.rpartition("@")[2]  # drop any user name
    if not re.fullmatch(r"[\^+]?\w[\w.-]*", name, re.ASCII):
        raise ValueError("write a host's name first, then for example slots=4")
    slots, max_slots = None, 0
    for word in words:
        key, equals, value = word.partition("=")
        if key in _SLOTS:
            slots = _count(key, value)
        elif re.fullmatch(_MAX_SLOTS, key):
            max_slots = _count(key, value)
        elif equals and key not in ("username", "user-name", "user_name", "port"):
            raise ValueError(f"{key!r} is unknown; use slots or max_slots")
    if max_slots and max_slots < (slots or 0):
        raise ValueError("max_slots is less than slots")
    if max_slots and slots is None:
        slots = max_slots
    return HostEntry(name, slots, max_slots)


def _count(key: str, value: str) -> int:
    count = whole_number(value)
    if count is None:
        raise ValueError(f"{key} takes a whole number, as in {key}=4")
    return count


def relative_index(name: str, status: int) -> int | None:
    """Return 2 for `+n2`, the third host of the allocation, and None for a real name."""
    if not name.startswith("+"):
        return None
    kind, index = name[1:2].lower(), whole_number(name[2:])
    if kind == "e":
        raise NotModelledError(f"the request for empty hosts, {name}")
    if kind != "n" or index is None:
        text = f"{name} is not a relative host; write +n0, +n1, ..."
        raise HelpError("invalid-relative-node-syntax", text, status)
    return index
