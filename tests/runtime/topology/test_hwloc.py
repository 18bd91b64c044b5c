"""Real hwloc reads synthetic text as we do, and finds in our XML what we put there."""

import os
import random
import re
import shutil
import subprocess

import pytest

from mpibed_runtime.topology import Level, from_xml, load, to_xml
from tests.runtime.topology.generated import synthetic_text, with_random_nics
from tests.runtime.topology.test_samples import EXPECTED, SAMPLES

pytestmark = pytest.mark.skipif(not shutil.which("hwloc-calc"), reason="hwloc-calc is not installed")

TYPES = {Level.PACKAGE: "package", Level.NUMA: "numa", Level.L3: "l3", Level.CORE: "core", Level.PU: "pu"}


def cpus_by_hwloc(source, locations, output="pu"):
    command = ["hwloc-calc", "--input", source, "-q", "--physical-output", "--intersect", output]
    environment = {**os.environ, "HWLOC_DEBUG_CHECK": "1"}
    done = subprocess.run(
        command, input="\n".join(locations) + "\n", text=True, capture_output=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return [frozenset(map(int, line.split(","))) for line in re.findall(r"^[\d,]+$", done.stdout, re.M)]


def assert_hwloc_agrees(source, topology):
    places = {
        f"{name}:{each.logical}": each.cpus
        for level, name in TYPES.items()
        for each in topology.objects(level)
    }
    places |= {f"os={device.name}": device.cpus for device in topology.devices if device.cpus}
    assert dict(zip(places, cpus_by_hwloc(source, places), strict=True)) == places, source
    assert cpus_by_hwloc(source, ["all"], "numa") == [{node.os_index for node in topology.numa_nodes}]


@pytest.mark.parametrize("seed", range(4))
def test_generated_topologies(seed, tmp_path):
    rng = random.Random(seed)
    for _ in range(10):
        text = synthetic_text(rng)
        assert_hwloc_agrees(text, load(text))
        topology = with_random_nics(rng, load(text))
        (tmp_path / "node.xml").write_text(to_xml(topology))
        assert_hwloc_agrees(tmp_path / "node.xml", topology)


@pytest.mark.parametrize(
    "text",
    [
        "4",
        "2 3",
        "2 2 2",
        "2 2 3 2",
        "2 1 2 2 2",
        "2 1 2 1 1 2 2",
        "socket:2 node:2 co:2 2",
        "Package:2 [NUMANode(memory=4096)] L3Cache:1(size=4096) L1iCache:2 Core:1 PU:2(indexes=2*4:1*2)",
        "[numa] pack:2 [numa] core:2 pu:1(indexes=3,1,2,0)",
        "2 3 4 5 6",
        "2 2 1 2 1 2 1 2",
        "2 2 2 1 2 1 2 1 1 2",
        "2 [numa] 2 2 2 1 2 1 2",
        "package:1 group:4 [numa] [numa] core:16 pu:4",
        "(memory=4GB) NUMANode:3(memory=16MB) L2iCache:2(size=32kB) pu:2",
        "pack:2 Tile:2 Module:2 l2uc:2 l1ca:1 pu:2",
        "pack:0x2 core:010 pu:1",
        "pack:2 numa:2 core:2 PU:2(indexes=numa:core)",
        "pack:2 numa:2 core:3 PU:2(indexes=core:socket:node)",
        "pack:2 core:3 PU:2(indexes=numa:core)",
        "pack:2 core:3 PU:2(indexes=pack)",
        "2 2 3 2(indexes=numa:core)",
        "pack:2 numa:3(indexes=pack) core:2 PU:2",
        "pack:2 [numa(indexes=pack)] [numa] core:2 PU:2",
        "pack:2 [numa(indexes=0,1,2,3)] [numa(indexes=3,1,2,0)] core:2 PU:2",
        "pack:2 die:2 group:3 core:2 pu:2(indexes=group:core)",
        "pack:2 group:2 group:3 core:2 pu:2(indexes=group1:core)",
        "pack:2 group1:2 group0:3 core:2 pu:2(indexes=group0:core)",
        "pack:2 l1d:2 l1i:3 core:2 pu:2(indexes=l1i:core)",
        "pack:2(indexes=1,0) core:2(indexes=0,10000,0,10000) pu:2",
        "pack:2 core:2 pu:1(indexes=3,2,1,0,4,5)",
    ],
)
def test_other_spellings_of_synthetic_text(text):
    assert_hwloc_agrees(text, load(text))
    command = ["lstopo-no-graphics", "--input", text, "--of", "xml"]
    theirs, ours = from_xml(subprocess.run(command, capture_output=True, check=True).stdout), load(text)
    for level in (Level.PACKAGE, Level.NUMA, Level.CORE, Level.PU):
        assert ours.objects(level) == theirs.objects(level)
    for level in (Level.L3, Level.L2, Level.L1):  # hwloc gives a cache no OS index
        assert [each.cpus for each in ours.objects(level)] == [each.cpus for each in theirs.objects(level)]


@pytest.mark.skipif(not SAMPLES, reason="MPIBED_TOPOLOGY_SAMPLES does not name the sample files")
def test_sample_files_written_again(tmp_path):
    for name in EXPECTED:
        topology = load(name, SAMPLES)
        (tmp_path / name).write_text(to_xml(topology))
        assert_hwloc_agrees(tmp_path / name, topology)
