"""Real hwloc reads synthetic text as we do, and finds in our XML what we put there."""

import os
import random
import re
import shutil
import subprocess

import pytest

from mpibed_runtime.topology import Level, load, to_xml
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
    ],
)
def test_other_spellings_of_synthetic_text(text):
    assert_hwloc_agrees(text, load(text))


@pytest.mark.skipif(not SAMPLES, reason="MPIBED_TOPOLOGY_SAMPLES does not name the sample files")
def test_sample_files_written_again(tmp_path):
    for name in EXPECTED:
        topology = load(name, SAMPLES)
        (tmp_path / name).write_text(to_xml(topology))
        assert_hwloc_agrees(tmp_path / name, topology)
