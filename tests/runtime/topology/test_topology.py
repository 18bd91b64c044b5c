import contextlib
import random

import pytest

from mpibed_runtime.topology import (
    Level,
    NicSpec,
    Topology,
    TopologyError,
    device_distance,
    format_cpu_list,
    from_environment,
    from_synthetic,
    from_xml,
    load,
    locality_string,
    parse_cpu_list,
    shared_levels,
    to_xml,
)
from tests.runtime.topology.generated import mutated, synthetic_text, with_random_nics

TWO_PACKAGES = load("package:2 numa:1 l3:1 core:4 pu:2")

VERSION_1 = """<?xml version="1.0"?>
<topology><object type="Machine" cpuset="0x1,,0x3" allowed_cpuset="0x1,,0x1">
 <info name="HostName" value="private"/>
 <object type="Socket" os_index="3" cpuset="0x3"><object type="Cache" depth="2" cpuset="0x3">
  <object type="PU" os_index="0" cpuset="0x1"/><object type="PU" os_index="1" cpuset="0x2"/></object></object>
 <object type="Socket" os_index="5" cpuset="0x1,,0x0"><object type="PU" os_index="64" cpuset="0x1,,0x0"/>
  <object type="PCIDev" pci_busid="0000:04:00.0"><object type="OSDev" name="sda" osdev_type="0"/>
   <object type="OSDev" name="ib0" osdev_type="2"><info name="Address" value="aa:bb"/></object>
</object></object></object></topology>"""


def test_version_1_keeps_only_allowed_cpus_and_nothing_private():
    topology = from_xml(VERSION_1.encode())
    assert [(each.os_index, each.cpus) for each in topology.packages] == [(3, {0}), (5, {64})]
    assert [each.cpus for each in topology.numa_nodes] == [{0, 64}]
    assert [each.cpus for each in topology.objects(Level.L2)] == [{0}]
    assert topology.devices == (("ib0", "network", {64}, "0000:04:00.0", None),)
    assert "private" not in to_xml(topology)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    (tmp_path / "my node.xml").write_text(VERSION_1, encoding=encoding, newline="\r\n")
    assert load("my node.xml", tmp_path) == from_xml(VERSION_1.encode())


def test_nics_keep_their_order_and_find_their_place():
    nics = [NicSpec("hs1", 1, "02:00:00:00:00:01"), NicSpec("hs0", 0), NicSpec("eth0")]
    topology = TWO_PACKAGES.with_nics(nics)
    assert [(each.name, format_cpu_list(each.cpus), each.pci) for each in topology.devices] == [
        ("hs1", "8-15", "0000:10:00.0"),
        ("hs0", "0-7", "0000:11:00.0"),
        ("eth0", "0-15", "0000:12:00.0"),
    ]
    assert 'value="02:00:00:00:00:01"' in to_xml(topology)
    assert [device_distance(topology, [0, 1], device) for device in topology.devices] == [8, 4, 8]
    assert device_distance(topology, [0, 8], topology.devices[0]) is None
    assert topology.with_nics([NicSpec("hs1")]).devices[0].cpus == set(range(8, 16))
    with pytest.raises(TopologyError, match="only NUMA nodes 0 to 1"):
        TWO_PACKAGES.with_nics([NicSpec("hs0", 2)])


def test_attributes_after_a_space_belong_to_their_level():
    assert load("core:2 pu:2 (indexes=0,2,1,3)") == load("core:2 pu:2(indexes=0,2,1,3)")


def test_locality_strings():
    first, second, far = (locality_string(TWO_PACKAGES, cpus) for cpus in ([0, 1], [2], [14, 15]))
    assert (first, far) == ("SK0:L30:CR0:HT0-1:NM0", "SK1:L31:CR7:HT14-15:NM1")
    assert locality_string(TWO_PACKAGES, None) is None
    assert shared_levels(first, second) == {Level.MACHINE, Level.PACKAGE, Level.NUMA, Level.L3}
    for other in (far, None, "0-1"):
        assert shared_levels(first, other) == {Level.MACHINE}


def test_synthetic_text_in_the_environment_beats_the_file(tmp_path):
    (tmp_path / "node.xml").write_text(to_xml(TWO_PACKAGES))
    environment = {"HWLOC_XMLFILE": str(tmp_path / "node.xml")}
    assert from_environment(environment) == TWO_PACKAGES
    assert len(from_environment(environment | {"HWLOC_SYNTHETIC": "core:3 pu:1"}).cores) == 3
    assert len(from_environment({}).packages) == 1


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "last level must be pu"),
        ("package:2 core:4", "last level must be pu"),
        ("package:2 cpu:4 pu:1", "unknown type 'cpu'"),
        ("package:0 pu:1", "a count is 0"),
        ("package:2, pu:1", "expected TYPE:COUNT at ', pu:1'"),
        ("core:2 core:2 pu:1", "more than one core"),
        ("core:2 package:2 pu:1", "outermost to the innermost"),
        ("package:2 2 pu:1", "every level a type"),
        ("package:999999 core:999999 pu:2", "the limit is 8192"),
        ("group:1 " * 99 + "pu:1", "more than 32 levels"),
        ("core:2 pu:1(indexes=0,0)", "2 different numbers"),
        ("core:2 pu:2(indexes=package:core)", "names package, which is no level above"),
        ("numa:2(indexes=core) core:2 pu:1", "names core, which is no level above"),
        ("missing.xml", "cannot read the topology file"),
        ("/dev/zero", "larger than the limit"),
    ],
)
def test_bad_sources_name_the_cause(source, cause):
    with pytest.raises(TopologyError, match=cause):
        load(source)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Machine (64GB total)", "not an XML file"),
        ("<system/>", "does not start an hwloc topology"),
        ('<topology version="4.0"/>', "versions 1, 2 and 3"),
        ("<topology/>", "no PU objects"),
        ('<!DOCTYPE t [<!ENTITY a "b">]><topology/>', "entities"),
        ("<topology>" + "<object>" * 100, "nested 64 deep"),
        ('<topology>\n<object cpuset="zz"/></topology>', "line 2: 'zz' is not an hwloc cpuset"),
        (f'<topology><object cpuset="0x1{"," * 300}"/></topology>', "limit of 8192 CPUs"),
    ],
)
def test_bad_xml_names_the_cause(text, cause):
    with pytest.raises(TopologyError, match=cause):
        from_xml(text.encode())


def test_generated_topologies_survive_xml_and_encoding():
    rng = random.Random(1)
    for _ in range(60):
        topology = with_random_nics(rng, load(synthetic_text(rng)))
        again = from_xml(to_xml(topology).encode())
        for level in set(Level) - {Level.GROUP}:
            assert again.objects(level) == topology.objects(level)
        assert sorted(again.devices) == sorted(device._replace(mac=None) for device in topology.devices)
        assert Topology.decode(topology.encode()) == topology


def test_damaged_input_is_refused_or_gives_a_usable_topology():
    rng = random.Random(2)
    xml = to_xml(load("package:2 numa:1 core:2 pu:1").with_nics([NicSpec("hs0", 1)]))
    usable = 0
    for _ in range(600):
        text, document = (
            mutated(rng, synthetic_text(rng), "0129:*()[] pu=,²"),
            mutated(rng, xml, '01fx,"-<>²'),
        )
        for read, source in ((from_synthetic, text), (from_xml, document.encode())):
            with contextlib.suppress(TopologyError):
                topology = read(source)
                assert topology.cpus and all(each.cpus <= topology.cpus for _, each in topology.tree)
                usable += 1
    assert usable > 50


def test_cpu_lists():
    rng = random.Random(3)
    assert parse_cpu_list(" 4, 0 - 2 ") == {0, 1, 2, 4}
    assert format_cpu_list([4, 0, 1, 2, 2]) == "0-2,4"
    for _ in range(300):
        cpus = set(rng.sample(range(40), rng.randint(0, 30)))
        assert parse_cpu_list(format_cpu_list(cpus)) == cpus
        with contextlib.suppress(TopologyError):
            assert max(parse_cpu_list(mutated(rng, format_cpu_list(cpus), "-,9 x²")), default=0) < 8192
    for text in ("3-1", "1-", "0,,1", "1-2-3", "0-99999999999", "all"):
        with pytest.raises(TopologyError):
            parse_cpu_list(text)
