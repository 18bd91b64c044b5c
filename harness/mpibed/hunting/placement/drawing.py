"""Draws the requests of a batch, from the seed and the turn alone.

Every mapper is paired with every twist that the launcher documents for it. The seed shuffles those cards,
and the turns deal them out, so that none comes again before all have come. The rest is chance.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from random import Random
from typing import Any

from mpibed.hunting.placement.launcher import Launcher
from mpibed.hunting.placement.request import LEVELS, Host, HostList, Line, Mapper, Request, Shape, hosts_of
from mpibed_runtime.topology import Level

BATCH = 12
_MOST_RANKS = 12
_TRIES = 100
_COMMON_LEVELS = (Level.PACKAGE, Level.PACKAGE, Level.NUMA, Level.CORE, *LEVELS)

Card = tuple[Mapper, str]
Twist = Callable[[Request, Random], Mapping[str, Any]]


def _always(**changes: Any) -> Twist:
    return lambda request, rng: changes


def _with_pe(**changes: Any) -> Twist:
    return lambda request, rng: {"pe": rng.choice((2, 2, 3)), **changes}


def _programs(request: Request, rng: Random) -> Mapping[str, Any]:
    size = max(sum(request.counts), 2 if request.lines else 4)
    cuts = sorted(rng.sample(range(1, size), min(size - 1, rng.choice((1, 1, 2)))))
    return {"counts": tuple(end - start for start, end in zip([0, *cuts], [*cuts, size], strict=True))}


def _filling_up(request: Request, rng: Random) -> Mapping[str, Any]:
    if not (lines := tuple(sorted(request.lines))):
        return {"relative": True}  # which no launcher takes without a rankfile
    hosts = tuple(host._replace(max_slots=host.slots) for host in hosts_of(lines))
    changes = {"relative": True, "lines": lines, "host_list": "hostfile", "hosts": hosts}
    return {**changes, "counts": (1,) * len(lines)}


def _cpu_list(request: Request, rng: Random) -> Mapping[str, Any]:
    cores = min(shape.count(Level.CORE) for shape in request.shapes)
    return {"cpu_list": tuple(sorted(rng.sample(range(cores), rng.randint(1, min(cores, 4)))))}


def _past_the_slots(request: Request, rng: Random) -> Mapping[str, Any]:
    size = sum(host.slots or 2 for host in request.hosts) + rng.randint(0, 3)
    return {} if request.lines else {"counts": (min(size, _MOST_RANKS),)}


def _with_one_host(request: Request, rng: Random, change: Callable[[Host], Host]) -> tuple[Host, ...]:
    chosen = rng.choice(request.hosts)
    return tuple(change(host) if host == chosen else host for host in request.hosts)


TWISTS: dict[str, Twist] = {
    "none": _always(),
    "PE": _with_pe(),
    "PE of threads": _with_pe(hwthreads=True),
    "PE and no count": _with_pe(counts=()),
    "PE in variables": _with_pe(spelling="variables"),
    "several objects": _with_pe(),
    "threads": _always(hwthreads=True),
    "span": _always(span=True),
    "nolocal": _always(nolocal=True),
    "no count": _always(counts=()),
    "older options": _always(spelling="older options"),
    "variables": _always(spelling="variables"),
    "parameter file": _always(spelling="parameter file"),
    "socket": _always(socket=True),
    "capitals": _always(capitals=True),
    "ordered": _always(ordered=True),
    "ranking": _always(),  # `_draw` asks the launcher for one
    "programs": _programs,
    "ranked programs": _programs,
    "relative hosts": _always(relative=True),
    "relative hosts that fill up": _filling_up,
    "cpu list": _cpu_list,
    "cpu range": lambda r, rng: {**_cpu_list(r, rng), "as_range": True},
    "binding": lambda r, rng: {"bind_to": rng.choice(_COMMON_LEVELS), "if_supported": False},
    "overload": lambda r, rng: {rng.choice(("overload", "if_supported")): True},
    "more ranks than slots": _past_the_slots,
    "oversubscribe": lambda r, rng: {**_past_the_slots(r, rng), "oversubscribe": True},
    "zero slots": lambda r, rng: {"hosts": _with_one_host(r, rng, lambda host: host._replace(slots=0))},
    "max slots": lambda r, rng: {
        **_past_the_slots(r, rng),
        "oversubscribe": True,
        "host_list": "hostfile",
        "hosts": _with_one_host(
            r, rng, lambda host: host._replace(slots=host.slots or 2, max_slots=host.slots or 2)
        ),
    },
}


def batch(launcher: Launcher, seed: str, turn: int) -> Iterator[tuple[Card, Request]]:
    """Yield the requests of one turn, which all have the same cluster."""
    rng = Random(f"placement {seed} {turn}")
    shapes = _shapes(rng)
    cards = deck(launcher)
    for position in range(turn * BATCH, (turn + 1) * BATCH):
        round_number, index = divmod(position, len(cards))
        card = Random(f"placement {seed} round {round_number}").sample(cards, len(cards))[index]
        if request := _draw(launcher, card, shapes, rng):
            yield card, request


@cache
def deck(launcher: Launcher) -> list[Card]:
    """Return the pairs of a mapper and a twist for which there is a documented request."""
    ample = (Shape(2, 1, 4, 2, caches=True),) * 2
    cards = product(launcher.mappers, ("none", *launcher.twists))
    return [card for card in cards if _draw(launcher, card, ample, Random(0))]


def _shapes(rng: Random) -> tuple[Shape, ...]:
    threads = rng.choice((1, 2, 2, 4))
    # Open MPI takes nodes with the same numbers of objects to be alike, so all are numbered in the same way.
    caches, interleaved = rng.random() < 0.5, threads > 1 and rng.random() < 0.5

    def shape() -> Shape:
        sizes = rng.choice((1, 2, 2, 2, 3)), rng.choice((1, 1, 2)), rng.choice((2, 3, 4, 4))
        return Shape(*sizes, threads, caches, interleaved)

    count = rng.choice((1, 2, 2, 2, 3))
    return tuple(shape() for _ in range(count)) if rng.random() < 0.3 else (shape(),) * count


def _draw(launcher: Launcher, card: Card, shapes: tuple[Shape, ...], rng: Random) -> Request | None:
    """Return a request for the card, if the cluster allows one. Most have room, since those show more."""
    mapper, twist = card
    wants_room = rng.random() < 0.8
    documented = None
    for _ in range(_TRIES):
        request = _plain(mapper, shapes, rng)
        for name in (*rng.sample(launcher.twists, rng.choice((0, 0, 1, 2))), twist):
            request = replace(request, **TWISTS[name](request, rng))
            if name in ("ranking", "ranked programs"):
                request = replace(request, rank_by=launcher.draw_ranking(rng))
        if launcher.takes(request) and _is_small(request):
            if not wants_room or launcher.must_start(request):
                return request
            documented = documented or request
    return documented


def _is_small(request: Request) -> bool:
    if request.counts or request.lines:
        return True
    shapes = [request.shapes[host.node] for host in request.hosts]
    if request.mapper == "ppr":
        objects = sum(shape.count(request.level or Level.MACHINE) for shape in shapes)
        return request.per_object * objects <= _MOST_RANKS
    slots = (host.slots or shape.count(Level.PU) for host, shape in zip(request.hosts, shapes, strict=True))
    return sum(slots) <= _MOST_RANKS


def _plain(mapper: Mapper, shapes: tuple[Shape, ...], rng: Random) -> Request:
    host_list, hosts = _hosts(shapes, rng)
    most = min(sum(host.slots or 4 for host in hosts), 8)
    size = max(rng.randint(1, most), rng.randint(1, most))  # a small job hides most mistakes
    bind_to = rng.choice((None, None, "none", Level.CORE, rng.choice(_COMMON_LEVELS)))
    request = Request(shapes, hosts, host_list, (size,), mapper, bind_to=bind_to)
    if mapper == "level":
        return replace(request, level=rng.choice(_COMMON_LEVELS))
    if mapper == "ppr":
        level = rng.choice((None, rng.choice(_COMMON_LEVELS), Level.PACKAGE))
        counts = rng.choice(((), (size,)))
        return replace(request, level=level, per_object=rng.choice((1, 2, 2, 3)), counts=counts)
    if mapper == "pe-list":
        return replace(request, **_cpu_list(request, rng))
    return _with_lines(request, rng) if mapper in ("seq", "rankfile") else request


def _hosts(shapes: tuple[Shape, ...], rng: Random) -> tuple[HostList, tuple[Host, ...]]:
    lists: tuple[HostList, ...] = ("none", "counts", "counts", "counts", "repeats", "hostfile", "hostfile")
    host_list = rng.choice(lists)
    if host_list == "none":
        return host_list, (Host(0),)
    nodes = [node for node in range(len(shapes)) if rng.random() < 0.85] or [0]
    if host_list == "hostfile" and rng.random() < 0.2:
        return host_list, tuple(map(Host, nodes))
    alike = rng.choice((None, 2, 4, 4, 6))
    return host_list, tuple(Host(node, alike or rng.randint(1, 6)) for node in nodes)


def _with_lines(request: Request, rng: Random) -> Request:
    free = [
        Line(host.node, first, rng.choice((1, 2)))
        for host in request.hosts
        for first in range(0, request.shapes[host.node].count(Level.CORE) - 1, 2)
    ]
    lines = tuple(rng.sample(free, min(len(free), rng.randint(2, 5))))
    request = replace(request, lines=lines, counts=(len(lines),))
    if request.mapper == "seq":
        return replace(request, lines=tuple(Line(line.node) for line in lines), hosts=hosts_of(lines))
    hosts = rng.choice((request.hosts, hosts_of(lines)))
    return replace(request, hosts=hosts, by_package=rng.random() < 0.4)
