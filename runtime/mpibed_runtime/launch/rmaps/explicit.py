"""The two mappers that follow a list: the sequential one, and the rankfile's."""

from collections.abc import Iterator, Sequence

from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.options.hosts import host_entries
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.hostfile import relative_index
from mpibed_runtime.launch.rmaps.layout import Layout, Node
from mpibed_runtime.launch.rmaps.rankfile import Line
from mpibed_runtime.launch.textfile import read_lines
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter

MAPPERS = Parameter("rmaps", "", "The mappers to consider; `seq` alone chooses the sequential one")


def sequence(layout: Layout, counts: list[int], status: int) -> Iterator[tuple[int, Node, str | None]]:
    """Yield each rank's program and node, and the word after the host on its line.

    Programs share the default hostfile, each going on where the last stopped. Other lists start afresh.
    """
    policy = layout.policy
    shared = _lines(policy.default_hostfile) if policy.default_hostfile else []
    for index, program in enumerate(layout.programs):
        own = _own_sequence(program, policy.file)
        steps = [(_node(layout, line.host, status), line.slot_list) for line in own or shared]
        steps = [step for step in steps if not (policy.no_local and step[0].host.is_local)]
        ranks = counts[index] or len(steps)
        if not steps or ranks > len(steps):
            text = (
                f"The sequential mapper needs a host for each rank, but has {len(steps)}.\n"
                "List them in order, in --host or in a hostfile."
            )
            raise HelpError("seq:not-enough-resources", text, status)
        if not own:
            del shared[:ranks]
        yield from ((index, node, word) for node, word in steps[:ranks])


def _own_sequence(program: Program, file: str | None) -> list[Line]:
    if program.hosts and not file:
        return [Line(entry.partition(":")[0], None) for entry in host_entries(program.hosts)]
    path = file or program.hostfile
    return _lines(path) if path else []


def _lines(path: str) -> list[Line]:
    lines = (text.split() for _, text in read_lines(path, "hostfile"))
    return [Line(words[0].rpartition("@")[2], words[1] if words[1:] else None) for words in lines]


def _node(layout: Layout, name: str, status: int) -> Node:
    if node := layout.find(name):
        return node
    raise HelpError("resource-not-found", f"The sequential mapper's host {name} is not in the job.", status)


def rankfile_node(
    layout: Layout, lines: dict[int, Line], nodes: Sequence[Node], status: int, index_status: int
) -> Node:
    """Return the node that a rankfile gives to the next rank."""
    if (line := lines.get(layout.size)) is None:
        text = f"The rankfile {layout.policy.file} has no line for rank {layout.size}. Add one, or lower -n."
        raise HelpError("missing-rank", text, status)
    index = relative_index(line.host, index_status)
    if index is not None and index >= len(nodes):
        text = f"The rankfile's host {line.host} is out of range: the job has {len(nodes)} host(s), from +n0."
        raise HelpError("bad-index", text, index_status)
    node = layout.find(line.host) if index is None else nodes[index]
    if node is None or node not in nodes:
        raise errors.rankfile_host(line.host, status)
    return node
