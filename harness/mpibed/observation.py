"""Turns evidence into the plain data that results hold."""

from collections.abc import Iterator

import msgspec

from mpibed.backends.base import Environment
from mpibed.cluster import Cluster, Node
from mpibed.evidence import Evidence
from mpibed.facts import published
from mpibed.results import Bid, CoreLayout, Decision, NicLayout, NodeLayout, Observation, Variable
from mpibed_runtime.public import Job
from mpibed_runtime.topology import Level, Topology


def observed(
    base: Observation, cluster: Cluster, evidence: Evidence, environment: Environment
) -> Observation:
    """Fill in what one attempt showed."""
    job = evidence.job or Job()
    return msgspec.structs.replace(
        base,
        exit=evidence.exit,
        hang=evidence.hang,
        stdout=evidence.stdout,
        stderr=evidence.stderr,
        ranks=published(job),
        cut=sorted(evidence.cut),
        signals=sorted(evidence.signals),
        hang_report=evidence.hang_report,
        unseen=sorted(evidence.unseen),
        decisions=_decisions(job),
        variables={name: Variable(*setting) for name, setting in sorted(job.variables.items())},
        layout=[_layout(node, (evidence.sent or {}).get(node.name, {})) for node in cluster.nodes],
        environment=environment,
    )


def _decisions(job: Job) -> list[Decision]:
    """Merge the decisions that ranks made alike at the same point, and keep each rank's order."""
    merged: dict[tuple[int, str], Decision] = {}
    for rank in sorted(job.decisions, key=lambda rank: -1 if rank is None else rank):
        decisions = job.decisions[rank]
        for position, made in enumerate(decisions, start=-len(decisions) if rank is None else 0):
            key = (position, repr(made))
            if key not in merged:
                bids = [Bid(*bid) for bid in made.bids]
                merged[key] = Decision([], made.framework, made.subject, bids, made.chosen, made.reason)
            if rank is not None:
                merged[key].ranks.append(rank)
    return [merged[key] for key in sorted(merged, key=lambda key: key[0])]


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
