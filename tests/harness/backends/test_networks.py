"""Addresses, MTU, routing, sysctls, /dev/shm and the firewall, on each back end that has real nodes."""

import json

import pytest

from mpibed.support.errors import Skip
from tests.harness.backends.availability import opened
from tests.harness.backends.driving import cluster, shell
from tests.harness.backends.probes import install, needs_ipv6, probe
from tests.harness.support import run_of

MIXED = """
nodes:
  n1: {}
  n2:
    shm: 1M
    blocked: ['5000', 6000-6010]
    sysctl: {net.ipv4.conf.eth0.100.log_martians: '0', net.core.somaxconn: '77'}
nics:
  zeta: {subnet: ["fd00:8::/64", 10.8.0.0/24, "fd00:9::/64", "172.28.64.0/19 label zeta:pub"], mtu: 9000}
  docker0: {kind: bridge, address: 172.17.0.1/16}
  eth0.100: {subnet: ["fd00:6::/64"]}
  twin: {subnet: ["fd00:6::/64"]}
"""
TWINS = "nodes: 2\nnics: {eth0: {subnet: 10.7.0.0/24}, eth1: {subnet: 10.7.0.0/24}}\n"


@pytest.fixture(scope="module", params=["namespaces", "docker"])
def backend(request):
    with opened(request.param) as backend:
        yield backend


def carriers(nodes, node, send):
    """Name the NICs of a node that sent more than a few packets."""
    before = nodes.sent()[node]
    send()
    return [nic for nic, size in nodes.sent()[node].items() if size - before[nic] > 1 << 19]


@needs_ipv6
def test_nodes_have_what_the_cluster_says(backend):
    with backend.start(cluster(MIXED)) as nodes:
        for node in nodes.cluster.nodes:
            listed = json.loads(shell(nodes, "ip -json address show up", node.name)[0])
            found = [
                (
                    nic["ifname"],
                    nic["mtu"],
                    [f"{each['local']}/{each['prefixlen']}" for each in nic["addr_info"]],
                )
                for nic in sorted(filter(None, listed), key=lambda nic: nic["ifindex"])[1:]
            ]
            assert found == [(nic.name, nic.mtu, list(map(str, nic.addresses))) for nic in node.nics]
        assert "zeta:pub" in shell(nodes, "ip -o address show to 172.28.64.1")[0]
        assert "docker0" in shell(nodes, "ip -o link show type bridge")[0]
        assert {line.split()[0] for line in shell(nodes, "getent ahosts n2")} == {"10.8.0.2", "fd00:8::2"}
        assert shell(nodes, "ssh fd00:9::2 hostname; ssh 172.28.64.2 hostname") == ["n2", "n2"]

        install(nodes, "n1", "n2")
        for address in ("10.8.0.1", "172.28.64.1", "fd00:8::1", "fd00:9::1", "fd00:6::2"):
            assert probe(nodes, f"reach {address}", "n2") == "reached"
        assert probe(nodes, "echoes n1 8972", "n2") == "8972"
        assert carriers(nodes, "n2", lambda: probe(nodes, "send fd00:6::2 1000000 fd00:6::4", "n2")) == [
            "twin"
        ]
        assert [probe(nodes, "reach n2 0.2"), probe(nodes, "reach n2", "n2")] == ["TimeoutError", "reached"]

        own = "cat /proc/sys/net/core/somaxconn; head -c 2M /dev/zero 2>&1 >/dev/shm/big || true"
        assert shell(nodes, own, "n2")[0] == "77"
        assert "No space left" in shell(nodes, own, "n2")[1]
        assert shell(nodes, own) != ["77"] and len(shell(nodes, own)) == 1
        assert nodes.fault() is None
    with backend.start(cluster("nodes: 2")) as nodes:
        install(nodes, "n2")
        assert probe(nodes, "reach n2") == "reached"
        assert shell(nodes, own, "n2") == shell(nodes, own)
        assert len(shell(nodes, "ip rule; ip -6 rule")) == 5


def test_ordinary_routing_sends_all_by_the_first_nic_and_rp_filter_then_drops(backend):
    with backend.start(cluster(TWINS + "routing: destination")) as nodes:
        install(nodes, "n2")
        assert carriers(nodes, "n1", lambda: probe(nodes, "send 10.7.0.4 1000000 10.7.0.2")) == ["eth0"]
    with backend.start(cluster(TWINS + "sysctl: {net.ipv4.conf.eth1.rp_filter: '1'}")) as nodes:
        install(nodes, "n2")
        assert [probe(nodes, "reach 10.7.0.3"), probe(nodes, "reach 10.7.0.4 0.2")] == [
            "reached",
            "TimeoutError",
        ]


def test_with_dynamic_arp_one_nic_answers_for_another(backend):
    with backend.start(cluster(TWINS + "arp: dynamic\nsysctl: {net.ipv4.conf.eth1.rp_filter: '1'}")) as nodes:
        install(nodes, "n2")
        assert probe(nodes, "reach 10.7.0.4") == "reached"
        assert nodes.cluster.nodes[1].nics[0].mac in shell(nodes, "ip neigh show 10.7.0.4 dev eth0")[0]


def test_a_sysctl_that_the_kernel_lacks_is_a_skip_that_names_it(backend):
    with pytest.raises(Skip, match=r"net\.ipv4\.tcp_no_such"):
        backend.start(cluster("sysctl: {net.ipv4.tcp_no_such: '1'}")).__enter__()


@pytest.mark.parametrize(
    "key", ["shm: 1M", "sysctl: {net.ipv4.ip_forward: 1}", "blocked: 22", "arp: dynamic"]
)
def test_local_skips_what_needs_a_kernel_of_its_own(key):
    run = run_of(f"cluster: {{{key}}}")
    assert run.outcome == "skipped"
    assert f"`{key.partition(':')[0]}` needs real nodes" in run.reason
