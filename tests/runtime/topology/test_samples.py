"""Files that lstopo wrote on real machines, against what hwloc itself says of them."""

import json
import os
from pathlib import Path

import pytest

from mpibed_runtime.topology import Level, Topology, from_xml, load, to_xml

SAMPLES = os.environ.get("MPIBED_TOPOLOGY_SAMPLES")
EXPECTED = json.loads(Path(SAMPLES, "expected.json").read_text()) if SAMPLES else {}
UNSET = pytest.param(
    "", marks=pytest.mark.skip(reason="MPIBED_TOPOLOGY_SAMPLES does not name the sample files")
)


def describe(topology):
    counts = {name: len(getattr(topology, name)) for name in ("packages", "numa_nodes", "cores", "pus")}
    devices = []
    for device in topology.devices:
        described = {"name": device.name, "kind": device.kind, "pci": device.pci}
        for key, level in (("packages", Level.PACKAGE), ("numa_nodes", Level.NUMA)):
            near = topology.touching(level, device.cpus)
            described[key] = [each.logical for each in near]
            described[f"{key}_os_index"] = [each.os_index for each in near]
        devices.append(described)
    return {**counts, "devices": sorted(devices, key=lambda device: device["name"])}


@pytest.mark.parametrize("name", list(EXPECTED) or [UNSET])
def test_agrees_with_hwloc_also_after_writing(name):
    expected = {key: EXPECTED[name][key] for key in ("packages", "numa_nodes", "cores", "pus", "devices")}
    expected["devices"].sort(key=lambda device: device["name"])
    topology = load(name, SAMPLES)
    assert describe(topology) == expected
    assert describe(from_xml(to_xml(topology).encode())) == expected
    assert Topology.decode(topology.encode()) == topology
