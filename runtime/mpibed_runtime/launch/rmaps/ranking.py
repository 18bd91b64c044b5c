"""Number the mapped processes. Programs are numbered one after the other (rmaps_base_ranking.c)."""

from collections.abc import Iterable, Iterator
from itertools import chain

from mpibed_runtime.launch.rmaps.placement import JobNode, MappedProcess, Placement
from mpibed_runtime.launch.rmaps.policy import Ranking
from mpibed_runtime.mca.step import step
from mpibed_runtime.topology import Level


def rank(placement: Placement, ranking: Ranking, level: Level) -> None:
    """`level` is that of the objects, for the rankings that go by them."""
    # All of this is lazy, and must be: a queue skips a process only once this loop has given it a rank.
    passes = ranking_passes(placement)
    in_order = chain.from_iterable(_ordered(placement, programs, ranking, level) for programs in passes)
    for number, process in enumerate(in_order):
        process.rank = number


@step
def ranking_passes(placement: Placement) -> list[range]:
    """Give the programs that each pass over the nodes ranks. MPI wants a block of ranks for each program."""
    return [range(program, program + 1) for program in range(len(placement.programs))]


def _ordered(
    placement: Placement, programs: range, ranking: Ranking, level: Level
) -> Iterable[MappedProcess]:
    """Order the processes of a pass: put them in a queue for each object, and then drain the queues."""
    if ranking in (Ranking.SLOT, Ranking.NODE):
        level = Level.MACHINE
    by_node = [_queues(node, programs, level) for node in placement.used]
    if ranking is Ranking.OBJECT:
        return chain.from_iterable(_in_turn(queues) for queues in by_node)
    queues = [queue for each in by_node for queue in each]
    if ranking in (Ranking.NODE, Ranking.SPAN):
        return _in_turn(queues)
    return chain.from_iterable(queues)


def _queues(node: JobNode, programs: range, level: Level) -> list[Iterator[MappedProcess]]:
    """Return a queue for each object of a level, with the processes whose locale touches that object.

    A process can be in several queues. The first queue to reach it ranks it, and the others skip it.
    """
    objects = node.topology.objects(level)
    queues: list[list[MappedProcess]] = [[] for _ in objects]
    for process in node.processes:
        if process.program in programs:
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
