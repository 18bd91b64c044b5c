"""Turns evidence into the plain data that results hold."""

from collections.abc import Iterator
from functools import partial

import msgspec

from mpibed.backends.base import Environment
from mpibed.cluster import Cluster, Node
from mpibed.results import Bid, CoreLayout, Decision, NicLayout, NodeLayout, Observation, Variable
from mpibed.results.evidence import Evidence, published
from mpibed.support.text import masked
from mpibed_runtime import public as runtime
from mpibed_runtime.topology import Level, Topology


def observed(
    base: Observation, cluster: Cluster, evidence: Evidence, environment: Environment
) -> Observation:
    """Fill in what one attempt showed."""
    job = evidence.job or runtime.Job()
    hide = partial(masked, secrets=evidence.secrets)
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
        unseen=sorted(evidence.unseen),
        decisions=_decisions(job),
        variables={
            name: Variable(hide(value), source) for name, (value, source) in sorted(job.variables.items())
        },
        layout=[_layout(node, (evidence.sent or {}).get(node.name, {})) for node in cluster.nodes],
        environment=environment,
    )


def _decisions(job: runtime.Job) -> list[Decision]:
    """Merge the decisions that ranks made alike, into one list that keeps each rank's order."""
    made: list[runtime.Decision] = []
    makers: list[list[int]] = []
    for rank in sorted(rank for rank in job.decisions if rank is not None):
        after = 0
        new: list[runtime.Decision] = []  # these go in just before the next one that is shared
        for decision in job.decisions[rank]:
            try:
                at = made.index(decision, after)
            except ValueError:
                new.append(decision)
                continue
            makers[at].append(rank)
            made[at:at], makers[at:at] = new, [[rank] for _ in new]
            after, new = at + len(new) + 1, []
        made += new
        makers += ([rank] for _ in new)
    by_launcher = job.decisions.get(None, [])
    return [
        Decision(
            ranks, each.framework, each.subject, [Bid(*bid) for bid in each.bids], each.chosen, each.reason
        )
        for each, ranks in zip(by_launcher + made, [[] for _ in by_launcher] + makers, strict=True)
    ]


def _layout(node: Node, sent: dict[str, int]) -> NodeLayout:
    nics = []
    for nic, device in zip(node.nics, node.topology.devices, strict=True):
        near = [numa.logical for numa in node.topology.touching(Level.NUMA, device.cpus)]
        nics.append(NicLayout(nic.name, nic.kind, str(nic.address), near, sent.get(nic.name)))
    return NodeLayout(node.name, list(_cores(node.topology)), nics)


def _cores(topology: Topology) -> Iterator[CoreLayout]:
    package, numa = (
        {cpu: each.logical for each in reversed(objects) for cpu in each.cpus}
        for objects in (topology.packages, topology.numa_nodes)
    )
    for core in topology.cores or topology.pus:
        cpus = sorted(core.cpus)
        yield CoreLayout(package.get(cpus[0], 0), numa.get(cpus[0], 0), cpus)
