"""Lays out the picture of a node: its NUMA nodes side by side, ranks on their cores, and NICs below.

This is geometry alone. The HTML template turns each `Box` into SVG, and escapes its text.
"""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from mpibed.reports.traffic import carried, is_loaded
from mpibed.results import CoreLayout, NicLayout, NodeLayout, Run
from mpibed.results.evidence import Facts
from mpibed.support.ranklist import format_ranks
from mpibed_runtime.topology import format_cpu_list

DRAWN_NODES = 16
_DRAWN_CORES = 512
_NIC_COLOURS = 8

_GAP = 6
_LINE = 14
_CHARACTER = 6.2
_CORE_WIDTH = 40
_CELL_HEIGHT = 2 * _LINE + _GAP
_NIC_WIDTH = 2 * _CORE_WIDTH + _GAP
_NIC_HEIGHT = 3 * _LINE + _GAP
_GROUPS_PER_ROW = 4


class Box(NamedTuple):
    style: str  # CSS classes
    x: int
    y: int
    width: int
    height: int
    lines: list[str]
    tip: str = ""


class Drawing(NamedTuple):
    name: str
    width: int
    height: int
    boxes: list[Box]


def drawings(run: Run) -> list[Drawing]:
    return [
        _NodePicture(node, [facts for facts in run.ranks if facts.get("host") == node.name]).draw()
        for node in run.layout[:DRAWN_NODES]
    ]


class _NodePicture:
    def __init__(self, node: NodeLayout, ranks: list[Facts]) -> None:
        self._node = node
        self._ranks = ranks
        everything = {cpu for core in node.cores for cpu in core.cpus}
        # A rank is bound if it has some of the node's CPUs, and not all.
        self._bound = [facts for facts in ranks if set() < set(facts.get("cpus") or ()) < everything]
        self._on_cpu: dict[int, list[Facts]] = {}
        for facts in self._bound:
            for cpu in facts["cpus"]:
                self._on_cpu.setdefault(cpu, []).append(facts)
        self._colours = {nic.name: f"nic{index % _NIC_COLOURS}" for index, nic in enumerate(node.nics)}
        self._groups: dict[tuple[int, int], list[CoreLayout]] = {}
        for core in node.cores[:_DRAWN_CORES]:
            self._groups.setdefault((core.package, core.numa), []).append(core)
        self._columns = 4 if max(map(len, self._groups.values()), default=0) <= 16 else 8
        self._group_width = self._columns * (_CORE_WIDTH + _GAP) + _GAP

    def draw(self) -> Drawing:
        width = min(max(len(self._groups), 1), _GROUPS_PER_ROW) * (self._group_width + _GAP) + _GAP
        boxes: list[Box] = []
        top = bottom = _LINE + _GAP
        nics = list(self._node.nics)
        for index, ((package, numa), cores) in enumerate(self._groups.items()):
            column = index % _GROUPS_PER_ROW
            if column == 0:
                top = bottom
            left = _GAP + column * (self._group_width + _GAP)
            near = [nic for nic in nics if nic.numa_nodes == [numa]]
            nics = [nic for nic in nics if nic not in near]
            boxes += self._group(f"package {package}, NUMA {numa}", cores, near, left, top)
            bottom = max(bottom, boxes[-1].y + boxes[-1].height + 2 * _GAP)
        boxes += self._nics(nics, 0, bottom, width)
        height = max(bottom, boxes[-1].y + boxes[-1].height + _GAP) if boxes else bottom
        frame = Box("node", 0, 0, width, height, [_fit(self._heading(), width)], self._heading())
        return Drawing(self._node.name, width, height, [frame, *boxes])

    def _heading(self) -> str:
        unbound = {facts["rank"] for facts in self._ranks} - {facts["rank"] for facts in self._bound}
        notes = [f"unbound ranks {format_ranks(unbound)}"] if unbound else []
        if len(self._node.cores) > _DRAWN_CORES:
            notes.append(f"{_DRAWN_CORES} of {len(self._node.cores)} cores drawn")
        return f"{self._node.name}: {'; '.join(notes)}" if notes else self._node.name

    def _group(self, label: str, cores: list[CoreLayout], nics: list[NicLayout], x: int, y: int) -> list[Box]:
        first = y + _LINE + _GAP
        below = first + ceil(len(cores) / self._columns) * (_CELL_HEIGHT + _GAP)
        inside = [*self._cores(cores, x, first), *self._nics(nics, x, below, self._group_width)]
        height = inside[-1].y + inside[-1].height + _GAP - y
        return [Box("group", x, y, self._group_width, height, [label]), *inside]

    def _cores(self, cores: list[CoreLayout], x: int, y: int) -> Iterator[Box]:
        for index, core in enumerate(cores):
            ranks = {facts["rank"]: facts for cpu in core.cpus for facts in self._on_cpu.get(cpu, ())}
            nic, *other_nics = {facts.get("nic") for facts in ranks.values()} or [None]
            colour = "" if other_nics else self._colours.get(nic or "", "")
            cpus, label = format_cpu_list(core.cpus), format_ranks(ranks)
            row, column = divmod(index, self._columns)
            yield Box(
                f"core busy {colour}" if ranks else "core",
                x + _GAP + column * (_CORE_WIDTH + _GAP),
                y + row * (_CELL_HEIGHT + _GAP),
                _CORE_WIDTH,
                _CELL_HEIGHT,
                [_fit(cpus, _CORE_WIDTH), _fit(f"r{label}" if ranks else "", _CORE_WIDTH)],
                f"CPU {cpus}: ranks {label or 'none'}",
            )

    def _nics(self, nics: Sequence[NicLayout], x: int, y: int, width: int) -> Iterator[Box]:
        for index, nic in enumerate(nics):
            ranks = format_ranks(facts["rank"] for facts in self._ranks if facts.get("nic") == nic.name)
            chosen = f", chosen by ranks {ranks}" if ranks else ""
            sent = "traffic not measured" if nic.sent is None else f"sent {nic.sent:,} bytes"
            lines = [nic.name, carried(nic), f"r{ranks}" if ranks else ""]
            row, column = divmod(index, width // (_NIC_WIDTH + _GAP))
            yield Box(
                self._nic_style(nic, bool(ranks)),
                x + _GAP + column * (_NIC_WIDTH + _GAP),
                y + row * (_NIC_HEIGHT + _GAP),
                _NIC_WIDTH,
                _NIC_HEIGHT,
                [_fit(line, _NIC_WIDTH) for line in lines],
                f"{nic.name} ({nic.kind}, {nic.address}): {sent}{chosen}",
            )

    def _nic_style(self, nic: NicLayout, chosen: bool) -> str:
        styles = {
            "nic": True,
            "idle": nic.sent == 0,
            "busy": bool(nic.sent) or (chosen and nic.sent is None),
            "loaded": is_loaded(nic),
            self._colours[nic.name]: chosen or is_loaded(nic),
        }
        return " ".join(style for style, applies in styles.items() if applies)


def _fit(text: str, width: int) -> str:
    room = int((width - _GAP) / _CHARACTER)
    return text if len(text) <= room else f"{text[: room - 1]}…"
