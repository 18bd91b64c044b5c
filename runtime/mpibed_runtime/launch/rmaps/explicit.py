"""The two mappers that follow a list: the sequential one, and the rankfile's."""

from collections.abc import Iterator, Sequence

from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.options.values import host_entries, read_lines
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.hostfile import relative_index
from mpibed_runtime.launch.rmaps.placement import JobNode, Placement
from mpibed_runtime.launch.rmaps.rankfile import Line
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter

MAPPERS = Parameter("rmaps", "", "The mappers to consider; `seq` alone chooses the sequential one")


def sequence(
    placement: Placement, counts: list[int], status: int
) -> Iterator[tuple[int, JobNode, str | None]]:
    """Yield each rank's program and node, and the word after the host on its line.

    The sequential mapper puts one rank on each host of a list. A program with a list of its own starts at
    the top of it. The others share the default hostfile, and each goes on where the one before it stopped.
    """
    policy = placement.policy
    shared = _lines(policy.default_hostfile) if policy.default_hostfile else []
    for index, program in enumerate(placement.programs):
        own = _own_sequence(program, policy.file)
        places = [(_node(placement, line.host, status), line.slot_list) for line in own or shared]
        if policy.no_local:
            places = [(node, word) for node, word in places if not node.host.is_local]
        ranks = counts[index] or len(places)
        if not places or ranks > len(places):
            text = (
                f"The sequential mapper needs a host for each rank, but has {len(places)}.\n"
                "List them in order, in --host or in a hostfile."
            )
            raise HelpError("seq:not-enough-resources", text, status)
        if not own:
            del shared[:ranks]
        for node, word in places[:ranks]:
            yield index, node, word


def _own_sequence(program: Program, file: str | None) -> list[Line]:
    if program.hosts and not file:
        return [Line(entry.partition(":")[0], None) for entry in host_entries(program.hosts)]
    path = file or program.hostfile
    return _lines(path) if path else []


def _lines(path: str) -> list[Line]:
    lines = []
    for _, text in read_lines(path, "hostfile"):
        first, *rest = text.split()
        host = first.rpartition("@")[2]  # drop any user name
        lines.append(Line(host, rest[0] if rest else None))
    return lines


def _node(placement: Placement, name: str, status: int) -> JobNode:
    if node := placement.find(name):
        return node
    raise HelpError("resource-not-found", f"The sequential mapper's host {name} is not in the job.", status)


def rankfile_node(
    placement: Placement, lines: dict[int, Line], nodes: Sequence[JobNode], status: int, index_status: int
) -> JobNode:
    """Return the node that a rankfile gives to the next rank.

    It must be one of `nodes`. `index_status` is the exit status for a bad `+nN`, and `status` for the rest.
    """
    rank = placement.size
    if (line := lines.get(rank)) is None:
        text = f"The rankfile {placement.policy.file} has no line for rank {rank}. Add one, or lower -n."
        raise HelpError("missing-rank", text, status)
    index = relative_index(line.host, index_status)
    if index is not None and index >= len(nodes):
        text = f"The rankfile's host {line.host} is out of range: the job has {len(nodes)} host(s), from +n0."
        raise HelpError("bad-index", text, index_status)
    node = placement.find(line.host) if index is None else nodes[index]
    if node is None or node not in nodes:
        raise errors.rankfile_host(line.host, status)
    return node
