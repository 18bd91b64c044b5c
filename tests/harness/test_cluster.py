"""From a case's `cluster` to concrete nodes."""

from mpibed.cluster import resolve
from mpibed_runtime.topology import NicSpec, load, to_xml
from tests.harness.support import case_of


def cluster_of(text, *directory):
    return resolve(case_of(f"cluster: {text}", *directory).cluster, *directory)


def addresses(cluster):
    return {node.name: {nic.name: str(nic.address) for nic in node.nics} for node in cluster.nodes}


def test_the_defaults():
    cluster = cluster_of("{}")
    (node,) = cluster.nodes
    assert (node.name, node.smsc, cluster.root) == ("n1", ("cma",), False)
    assert (len(node.topology.packages), len(node.topology.cores)) == (2, 8)
    assert [(nic.name, nic.kind) for nic in node.nics] == [("eth0", "ethernet")]


def test_addresses_are_distinct_unless_a_nic_is_not_connected():
    nics = (
        "d: {address: 172.17.0.1/16, connected: no}, a: {subnet: 10.101.0.0/24}, b: {subnet: 10.101.0.0/24}"
    )
    cluster = cluster_of(f"{{nodes: 2, nics: {{{nics}, c: }}}}")
    assert addresses(cluster) == {
        "n1": {"d": "172.17.0.1/16", "a": "10.101.0.1/24", "b": "10.101.0.2/24", "c": "10.102.0.1/16"},
        "n2": {"d": "172.17.0.1/16", "a": "10.101.0.3/24", "b": "10.101.0.4/24", "c": "10.102.0.2/16"},
    }
    assert str(cluster.nodes[1].address) == "10.101.0.3"
    assert len({nic.mac for node in cluster.nodes for nic in node.nics}) == 8


def test_a_node_s_overrides_replace_the_cluster_s_settings():
    own = "{topology: 'core:3 pu:1', smsc: [], nics: {e: {address: 10.7.0.1/24}}}"
    cluster = cluster_of(f"{{nodes: {{a: , b: {own}}}, smsc: [knem], nics: {{e: {{subnet: 10.7.0.0/24}}}}}}")
    assert [(len(node.topology.cores), node.smsc) for node in cluster.nodes] == [(8, ("knem",)), (3, ())]
    assert addresses(cluster) == {"a": {"e": "10.7.0.2/24"}, "b": {"e": "10.7.0.1/24"}}


def test_a_nic_keeps_its_place_in_a_topology_file_unless_the_case_moves_it(tmp_path):
    machine = load("package:2 numa:1 core:2 pu:1").with_nics([NicSpec("ib0", 1), NicSpec("ib1", 1)])
    (tmp_path / "node.xml").write_text(to_xml(machine))
    (node,) = cluster_of("{topology: node.xml, nics: {ib0: , ib1: {numa: 0}}}", tmp_path).nodes
    assert [sorted(device.cpus) for device in node.topology.devices] == [[2, 3], [0, 1]]
