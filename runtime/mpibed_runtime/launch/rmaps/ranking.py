"""Number the mapped processes. Programs are numbered one after the other (rmaps_base_ranking.c)."""

from collections.abc import Iterable, Iterator
from itertools import chain

from mpibed_runtime.launch.rmaps.placement import JobNode, MappedProcess, Placement
from mpibed_runtime.launch.rmaps.policy import Ranking
from mpibed_runtime.topology import Level


def rank(placement: Placement, ranking: Ranking, level: Level) -> None:
    """`level` is that of the objects, for the rankings that go by them."""
    # All of this is lazy, and must be: a queue skips a process only once this loop has given it a rank.
    programs = range(len(placement.programs))
    in_order = chain.from_iterable(_ordered(placement, program, ranking, level) for program in programs)
    for number, process in enumerate(in_order):
        process.rank = number


def _ordered(placement: Placement, program: int, ranking: Ranking, level: Level) -> Iterable[MappedProcess]:
    """Order one program's processes: put them in a queue for each object, and then drain the queues."""
    if ranking in (Ranking.SLOT, Ranking.NODE):
        level = Level.MACHINE
    by_node = [_queues(node, program, level) for node in placement.used]
    if ranking is Ranking.OBJECT:
        return chain.from_iterable(_in_turn(queues) for queues in by_node)
    queues = [queue for each in by_node for queue in each]
    if ranking in (Ranking.NODE, Ranking.SPAN):
        return _in_turn(queues)
    return chain.from_iterable(queues)


def _queues(node: JobNode, program: int, level: Level) -> list[Iterator[MappedProcess]]:
    """Return a queue for each object of a level, with the processes whose locale touches that object.

    A process can be in several queues. The first queue to reach it ranks it, and the others skip it.
    """
    objects = node.topology.objects(level)
    queues: list[list[MappedProcess]] = [[] for _ in objects]
    for process in node.processes:
        if process.program == program:
            locale = process.locale
            touched = [locale] if locale.level is level else node.topology.touching(level, locale.cpus)
            for each in touched:
                queues[each.logical].append(process)
    return [(process for process in queue if process.rank < 0) for queue in queues]


def _in_turn(queues: list[Iterator[MappedProcess]]) -> Iterator[MappedProcess]:
    """Take one process from each queue in turn, until all are empty."""
    while queues:
        unfinished = []
        for queue in queues:
            if process := next(queue, None):
                unfinished.append(queue)
                yield process
        queues = unfinished
