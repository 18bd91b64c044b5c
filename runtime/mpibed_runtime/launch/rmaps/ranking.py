"""Number the mapped processes. Programs are numbered one after the other (rmaps_base_ranking.c)."""

from collections.abc import Iterable, Iterator
from itertools import chain

from mpibed_runtime.launch.rmaps.layout import Layout, Node, Process
from mpibed_runtime.launch.rmaps.policy import Ranking
from mpibed_runtime.topology import Level


def rank(layout: Layout, ranking: Ranking, level: Level) -> None:
    """`level` is that of the objects, for the rankings that go by them."""
    programs = range(len(layout.programs))
    in_order = chain.from_iterable(_ordered(layout, program, ranking, level) for program in programs)
    for number, process in enumerate(in_order):
        process.rank = number


def _ordered(layout: Layout, program: int, ranking: Ranking, level: Level) -> Iterable[Process]:
    if ranking in (Ranking.SLOT, Ranking.NODE):
        level = Level.MACHINE
    by_node = [_queues(node, program, level) for node in layout.used]
    if ranking is Ranking.OBJECT:
        return chain.from_iterable(_in_turn(queues) for queues in by_node)
    queues = [queue for each in by_node for queue in each]
    return _in_turn(queues) if ranking in (Ranking.NODE, Ranking.SPAN) else chain.from_iterable(queues)


def _queues(node: Node, program: int, level: Level) -> list[Iterator[Process]]:
    """Return for each object the processes that touch it. One that touches several is taken only once."""
    objects = node.topology.objects(level)
    queues: list[list[Process]] = [[] for _ in objects]
    for process in node.processes:
        if process.program == program:
            locale = process.locale
            for each in [locale] if locale.level is level else node.topology.touching(level, locale.cpus):
                queues[each.logical].append(process)
    return [(process for process in queue if process.rank < 0) for queue in queues]


def _in_turn(queues: list[Iterator[Process]]) -> Iterator[Process]:
    while queues:
        unfinished = []
        for queue in queues:
            if process := next(queue, None):
                unfinished.append(queue)
                yield process
        queues = unfinished
