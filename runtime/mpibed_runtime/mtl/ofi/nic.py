"""Choosing one of a provider's NICs: first those near the process, then one of them by its package rank."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.mtl.ofi.package_rank import Index, nic_index
from mpibed_runtime.mtl.ofi.providers import VERBOSE
from mpibed_runtime.topology.locality import device_distance
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

_UNKNOWN_DISTANCE = 65535


def choose_nic(process: Process, names: list[str]) -> str:
    cpus = process.pmix.cpuset
    index = None
    if not process.series.transport.nearness_by_distance:
        near, reasons = _overlapping(process, names, cpus)
    elif cpus is not None:
        near, reasons = _nearest(process, names, cpus)
    else:
        near, reasons = names, dict.fromkeys(names, "the process is unbound")
        index = _unbound_index(process) if len(names) > 1 else None
    if len(near) == 1:
        chosen, why = near[0], "the only near NIC"
    else:
        index = index or nic_index(process)
        chosen = near[index.value % len(near)]
        why = f"{index.value} ({index.meaning}) modulo {len(near)} near NICs"
        process.verbose(VERBOSE, 1, f"package rank: {index.value} device: {chosen} ({index.meaning})")
    bids = [Bid(name, 1 if name in near else None, reasons[name]) for name in names]
    process.trace.decision("nic", "", bids, [chosen], why)
    return chosen


def _overlapping(
    process: Process, names: list[str], cpus: tuple[int, ...] | None
) -> tuple[list[str], dict[str, str]]:
    binding = process.topology.cpus if cpus is None else cpus
    devices = filter(None, map(process.topology.device, names))
    near = [device.name for device in devices if not device.cpus.isdisjoint(binding)]
    reasons = {name: f"shares {'a' if name in near else 'no'} CPU with the binding" for name in names}
    return near or names, reasons


def _nearest(process: Process, names: list[str], cpus: tuple[int, ...]) -> tuple[list[str], dict[str, str]]:
    distances = {}
    for name in names:
        device = process.topology.device(name)
        distance = device_distance(process.topology, cpus, device) if device else None
        distances[name] = _UNKNOWN_DISTANCE if distance is None else distance
        process.verbose(VERBOSE, 1, f"provider: {name} dist: {distances[name]}")
    least = min(distances.values())
    reasons = {name: f"at distance {distance}" for name, distance in distances.items()}
    return [name for name in names if distances[name] == least], reasons


def _unbound_index(process: Process) -> Index:
    if process.variables.get(VERBOSE) >= 1:
        process.console.show_help(
            "unbound_process",
            "The OFI driver detected multiple NICs, but this process is unbound, so none is nearer than\n"
            "another. NICs are given out by local rank. Bind the processes to give each a near one.",
        )
    return Index(process.pmix.local_rank, "local rank of an unbound process")
