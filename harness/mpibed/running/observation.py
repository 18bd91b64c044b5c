"""Turns evidence into the plain data that results hold."""

from collections.abc import Iterator
from functools import partial

import msgspec

from mpibed.backends.base import Environment
from mpibed.cluster import Cluster, Node
from mpibed.results import Bid, CoreLayout, Decision, NicLayout, NodeLayout, Observation, Variable
from mpibed.results.evidence import Evidence, published
from mpibed.results.stacks import masked_stack
from mpibed.running.stacks.merging import merged
from mpibed.support import limits
from mpibed.support.text import masked
from mpibed_runtime import public as runtime
from mpibed_runtime.topology import Level, Topology


def observed(
    base: Observation, cluster: Cluster, evidence: Evidence, environment: Environment
) -> Observation:
    """Fill in what one attempt showed."""
    job = evidence.job or runtime.Job()
    hide = partial(masked, secrets=evidence.secrets)
    stacks = merged(evidence.stacks)
    beyond = [f"These are the first {limits.STACKS} of {len(stacks):,} stacks."] * (
        len(stacks) > limits.STACKS
    )
    return msgspec.structs.replace(
        base,
        exit=evidence.exit,
        hang=evidence.hang,
        stdout=hide(evidence.stdout),
        stderr=hide(evidence.stderr),
        ranks=published(job),
        cut=sorted(evidence.cut),
        signals=sorted(evidence.signals),
        hang_report=hide(evidence.hang_report),
        stacks=[masked_stack(each, evidence.secrets) for each in stacks[: limits.STACKS]],
        stack_notes=[*map(hide, evidence.stack_notes), *beyond],
        unseen=sorted(evidence.unseen),
        decisions=_decisions(job),
        variables={
            hide(name): Variable(hide(value), source)
            for name, (value, source) in sorted(job.variables.items())
        },
        layout=[_layout(node, (evidence.sent or {}).get(node.name, {})) for node in cluster.nodes],
        faults=[event.masked(evidence.secrets) for event in evidence.injected],
        environment=environment,
    )


def _decisions(job: runtime.Job) -> list[Decision]:
    """Merge the decisions that ranks made alike, into one list that keeps each rank's order."""
    made: list[runtime.Decision] = []
    makers: list[list[int]] = []  # for each entry of `made`, the ranks that made it
    for rank in sorted(rank for rank in job.decisions if rank is not None):
        after = 0  # this rank's next decision must come at or after this position
        new: list[runtime.Decision] = []  # these go in just before the next one that is shared
        for decision in job.decisions[rank]:
            try:
                at = made.index(decision, after)
            except ValueError:
                new.append(decision)
                continue
            makers[at].append(rank)
            made[at:at] = new
            makers[at:at] = [[rank] for _ in new]
            after = at + len(new) + 1
            new = []
        made += new
        makers += ([rank] for _ in new)
    by_launcher = [_decision(each, []) for each in job.decisions.get(None, [])]
    return by_launcher + [_decision(each, ranks) for each, ranks in zip(made, makers, strict=True)]


def _decision(made: runtime.Decision, ranks: list[int]) -> Decision:
    bids = [Bid(*bid) for bid in made.bids]
    return Decision(ranks, made.framework, made.subject, bids, made.chosen, made.reason)


def _layout(node: Node, sent: dict[str, int]) -> NodeLayout:
    nics = []
    for nic, device in zip(node.nics, node.topology.devices, strict=True):
        near = [numa.logical for numa in node.topology.touching(Level.NUMA, device.cpus)]
        nics.append(NicLayout(nic.name, nic.kind, str(nic.address), near, sent.get(nic.name)))
    return NodeLayout(node.name, list(_cores(node.topology)), nics)


def _cores(topology: Topology) -> Iterator[CoreLayout]:
    package = {cpu: each.logical for each in reversed(topology.packages) for cpu in each.cpus}
    # Several NUMA nodes may cover one CPU. Going backwards lets the first one win.
    numa = {cpu: each.logical for each in reversed(topology.numa_nodes) for cpu in each.cpus}
    for core in topology.cores or topology.pus:
        cpus = sorted(core.cpus)
        yield CoreLayout(package.get(cpus[0], 0), numa.get(cpus[0], 0), cpus)
