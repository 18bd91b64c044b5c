"""Rankfiles, with lines such as `rank 0=n1 slot=1:0-2`, and the lists of CPUs in them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.launch.options.values import read_lines
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import Cpus, Object, TopologyError, parse_cpu_list

if TYPE_CHECKING:
    from mpibed_runtime.launch.rmaps.placement import JobNode

# `rank RANK=[USER@]HOST [slot=CPUS]`. The groups are the rank, the host and the CPUs.
_LINE = r"rank\s+(\d{1,9})\s*=\s*(?:\w+@)?(\+?\w[\w.-]*)(?:\s+slots?\s*=\s*(\S+))?"


class Line(NamedTuple):
    host: str
    slot_list: str | None


def read_rankfile(path: str, status: int = 1) -> dict[int, Line]:
    lines: dict[int, Line] = {}
    for number, text in read_lines(path, "rankfile", status):
        match = re.fullmatch(_LINE, text, re.ASCII)
        if not match or int(match[1]) in lines:
            cause = "that rank has an earlier line" if match else "write it as `rank 0=HOST slot=0-1`"
            message = f"The rankfile {path} has invalid syntax on line {number}: {cause}.\n\n  {text[:200]}"
            raise HelpError("bad-syntax", message, status)
        lines[int(match[1])] = Line(match[2], match[3])
    return lines


def slot_list_cpus(slot_list: str, node: JobNode, hwthreads: bool, status: int = 1) -> Cpus:
    """Read logical CPUs (`0-3,8`), cores of a package (`1:0-2`, `1:*`) or packages (`S1`), joined by `;`."""
    chosen: list[Object] = []
    try:
        for item in slot_list.lower().split(";"):
            chosen += _objects_of_item(item, node, hwthreads)
    except TopologyError as error:
        text = f"The CPUs {slot_list!r} cannot be found on {node.name}: {error}."
        raise HelpError("missing-cpu", text, status) from None
    return frozenset(cpu for each in chosen for cpu in each.cpus)


def _objects_of_item(item: str, node: JobNode, hwthreads: bool) -> list[Object]:
    # A package may be marked with s (socket) or p, and a core with c.
    packages, colon, cores = item.lstrip("sp").partition(":")
    if colon:
        chosen = []
        for package in _chosen(packages, node.topology.packages):
            chosen += _chosen(cores.lstrip("c"), node.units_inside(package.cpus, hwthreads=False))
        return chosen
    if item.startswith(("s", "p")):
        return _chosen(packages, node.topology.packages)
    return _chosen(item, node.units(hwthreads))


def _chosen(indexes: str, objects: Sequence[Object]) -> list[Object]:
    """Pick objects by a list of positions such as `0-2,5`, or all of them by `*`."""
    wanted = range(len(objects)) if indexes == "*" else parse_cpu_list(indexes)
    if not wanted or max(wanted) >= len(objects):
        raise TopologyError(f"{indexes!r} is not among the {len(objects)} that there are, counted from 0")
    return [objects[index] for index in wanted]


def listed_cpus(cpu_list: str, node: JobNode, hwthreads: bool) -> Cpus:
    """Return the CPUs of `--cpu-set`, leaving out those that this node lacks."""
    wanted = parse_cpu_list(cpu_list)
    return frozenset(cpu for unit in node.units(hwthreads) if unit.logical in wanted for cpu in unit.cpus)
