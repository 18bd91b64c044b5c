"""The value of `--host`: names separated by commas, each with an optional `:SLOTS`."""

from collections.abc import Iterable

from mpibed_runtime.launch.options.words import whole_number
from mpibed_runtime.mca.help import HelpError


def named_hosts(values: Iterable[str]) -> dict[str, int | None]:
    """Return the slots of each host, in order of first mention. None is `:*` or `:auto`, one per core.

    A name alone is one slot, and the mentions of one host add up.
    """
    hosts: dict[str, int | None] = {}
    for entry in host_entries(values):
        name, colon, count = (part.strip() for part in entry.partition(":"))
        if count in ("*", "auto"):
            hosts[name] = None
        elif name and (slots := whole_number(count) if colon else 1) is not None:
            hosts[name] = (hosts.get(name) or 0) + slots
        else:
            raise HelpError(
                "bad-host", f"--host takes NAME or NAME:SLOTS, such as n1:4, but was given {entry!r}."
            )
    return hosts


def host_entries(values: Iterable[str]) -> list[str]:
    return [entry.strip() for value in values for entry in value.split(",") if entry.strip()]
