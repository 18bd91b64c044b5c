import json
import os
from pathlib import Path

import pytest

from mpibed_runtime.topology import NicSpec, from_synthetic, to_xml
from tests.harness.support import invoke


def topology(*arguments):
    return invoke("topology", *arguments)


@pytest.fixture
def xml(tmp_path):
    nics = [NicSpec("eth0"), NicSpec("ib0", 1), NicSpec("ib1", 2)]
    (tmp_path / "a node.xml").write_text(
        to_xml(from_synthetic("package:2 numa:2 core:2 pu:2").with_nics(nics))
    )
    return tmp_path / "a node.xml"


def test_the_drawing_puts_each_nic_beside_its_cores(xml):
    assert topology(xml).output.splitlines()[:11] == [
        "Machine: 2 packages, 4 NUMA nodes, 8 cores, 16 PUs",
        "├─ NIC eth0 at 0000:10:00.0, near NUMA node 0-3",
        "├─ Package 0",
        "│  ├─ Group",
        "│  │  ├─ NUMA node 0",
        "│  │  └─ Cores 0-1: CPUs 0-3",
        "│  └─ Group",
        "│     ├─ NUMA node 1",
        "│     ├─ NIC ib0 at 0000:11:00.0, near NUMA node 1",
        "│     └─ Cores 2-3: CPUs 4-7",
        "└─ Package 1",
    ]
    assert topology("pu:3").output.splitlines()[-1] == "└─ PUs 0-2: CPUs 0-2"


def test_json(xml):
    devices = {"ib0": [1], "ib1": [2], "eth0": [0, 1, 2, 3]}
    assert json.loads(topology(xml, "--json").output) == {
        "packages": 2,
        "numa_nodes": 4,
        "cores": 8,
        "pus": 16,
        "devices": [{"name": name, "numa_nodes": near} for name, near in devices.items()],
    }


@pytest.mark.parametrize("source", ["pakage:2 pu:1", "absent.xml"])
def test_bad_input_is_a_usage_error_that_quotes_it(source):
    result = topology(source)
    assert (result.exit_code, source.split(":")[0] in result.output) == (2, True)


def test_real_machines():
    if not (folder := os.environ.get("MPIBED_TOPOLOGY_SAMPLES")):
        pytest.skip("MPIBED_TOPOLOGY_SAMPLES names no folder of lstopo files")
    answers = json.loads(Path(folder, "expected.json").read_text())
    assert answers
    for name, answer in answers.items():
        expected = {key: answer[key] for key in ("packages", "numa_nodes", "cores", "pus")}
        expected["devices"] = [
            {key: each[key] for key in ("name", "numa_nodes")} for each in answer["devices"]
        ]
        assert json.loads(topology(Path(folder, name), "--json").output) == expected, name
        assert topology(Path(folder, name)).output.count("NIC ") == len(answer["devices"]), name
