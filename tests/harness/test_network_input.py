"""How a case's networks and faults are read, and how a mistake in them is told."""

import shlex

import pytest

from mpibed.cluster.faults import Fault, parse_fault, split_when
from mpibed.support.errors import UsageError
from tests.harness.support import case_of
from tests.harness.test_cluster import cluster_of

# "@" marks the line that the message must name.
MISTAKES = {
    "  nodes: 2\n  nics:\n    e:\n      addresses:\n@      - 10.7.0.1/24": "two connected NICs would have",
    "  nics:\n@    a: {subnet: 10.7.0.0/16}\n    b: {subnet: 10.7.0.0/24}": "10.7.0.1/16 lies in 10.7.0.0/24",
    "  nics:\n    e:\n      addresses:\n      - fd00::1/64\n@      - fd00:0::1/48": "e has fd00::1 twice",
    "  nics:\n    e:\n      subnet: fd00::/64\n@      mtu: 1279": "too small for IPv6",
    "  nics:\n@    e: {subnet: 'ff02::/64'}": "is reserved",
    "  nics:\n@    e: {subnet: []}": "give at least 1",
    "  nics:\n@    e: {subnet: 10.7.0.0/24 label f:1}": "not a label of e",
    "  nics:\n@    e: {address: 10.7.0.1/24, addresses: [10.7.0.2/24]}": "and not both",
    "  sysctl:\n    net.core.somaxconn: 9\n@    vm.swappiness: 1": "not per network namespace",
    "  sysctl:\n@    net.core.rmem_max: 1": "not per network namespace",
    "  sysctl:\n@    net/ipv4/../../kernel/hostname: x": "not the name of a sysctl",
    "  sysctl:\n@    net.ipv4.conf.eth1.rp_filter: 1": "there is no NIC eth1; did you mean 'eth0'",
    "  sysctl:\n@    net.ipv4.ip_forward:": "needs a value",
    "  nodes:\n    a:\n@      shm: 64": "less than one page",
    "@  shm: lots": "not a size",
    "@  blocked: 2000-1000": "not a port or a range",
    "  nodes: 2\nrun: |\n  true\n@  fault link-down n2:eth1  # late": "n2 has no NIC 'eth1'",
    "  nodes: 2\n@run: fault kill n3": "no node 'n3'",
    "  nodes: 2\nrun: |\n@  fault loss n2 5 --when 'step 2'": "such as 5%",
    "  nodes: 2\nrun: |\n@  fault rate n2 10mbps": "such as 10mbit",
    "  nodes: 2\nrun: |\n@  fault kill rank:1 --when step 2": "quote a --when text",
    "  nodes: 2\nrun: |\n@  fault linkdown n2": "did you mean 'link-down'",
    "  nodes: 2\nrun: |\n@  fault partition n1,n2": "a node on each side",
    "  nodes: 2\nrun: |\n@  fault heal --when": "--when takes one text",
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.items())
def test_a_mistake_is_told_with_its_line(text, message):
    line = 2 + text[: text.index("@")].count("\n")
    with pytest.raises(UsageError) as raised:
        case_of(f"cluster:\n{text.replace('@', '')}")
    assert str(raised.value).startswith(f"case.yaml:{line}: ")
    assert message in str(raised.value)


def test_text_that_only_looks_like_a_fault_is_left_alone():
    script = (
        "cat <<END\nfault is mine\nEND\necho 'a\nfault or two\n'\necho \\\nfault line\nfault kill $victim"
    )
    assert case_of("run: |\n  " + script.replace("\n", "\n  ")).run.strip() == script


def test_a_nic_has_an_address_from_each_subnet_in_the_kernel_s_order():
    nic = '{addresses: ["fe80::1/64"], subnet: ["fd00::/64", 10.7.0.0/24, 10.7.0.0/24, 10.8.0.0/24 e:x]}'
    second = cluster_of(f"{{nodes: 2, nics: {{e: {nic}}}}}").nodes[1]
    described = second.nics[0].described()
    assert described.addresses == ("10.7.0.3/24", "10.8.0.2/24", "10.7.0.4/24", "fd00::2/64", "fe80::1/64")
    assert [alias.label for alias in described.aliases] == ["e:x", "e", "e", "e"]
    assert list(map(str, second.resolves_to)) == ["10.7.0.3", "fd00::2"]


def test_links_follow_shared_subnets_and_survive_a_wrong_netmask():
    a = "{e: {addresses: [10.7.0.1/16, 10.8.0.1/24]}, f: {subnet: 10.9.0.0/24}, d: {kind: bridge}}"
    b = "{e: {address: 10.7.0.2/24}, g: {subnet: 10.8.0.0/24}}"
    nodes = cluster_of(f"{{nodes: {{a: {{nics: {a}}}, b: {{nics: {b}}}}}}}").nodes
    assert [[nic.link for nic in node.nics] for node in nodes] == [[0, 1, None], [0, 0]]


def test_a_node_differs_only_in_what_it_says():
    own = "{nics: {e: {mtu: 1400}}, shm: 1.5G, routing: source, sysctl: {net.ipv4.ip_forward: 1}}"
    common = "nics: {e: {subnet: 10.7.0.0/24}}, shm: 64MiB, sysctl: {net.ipv4.conf.all.rp_filter: 2}"
    a, b = cluster_of(f"{{nodes: {{a: , b: {own}}}, {common}}}").nodes
    assert (a.shm, a.routing, a.nics[0].mtu, len(a.sysctls)) == (64 << 20, "destination", 1500, 1)
    assert (b.shm, b.routing, b.nics[0].mtu, len(b.sysctls)) == (3 << 29, "source", 1400, 2)
    assert str(b.nics[0].address) == "10.7.0.2/24"


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ("--when=x loss N2:a 0.5%", Fault("loss", "n2", ("a",), amount=0.005)),
        ("delay n2 1.5s", Fault("delay", "n2", ("a", "b"), amount=1.5)),
        ("rate n2:b 10Mbit/s", Fault("rate", "n2", ("b",), amount=1.25e6)),
        (
            "block --reject n1:a 22,80-90",
            Fault("block", "n1", ("a",), ports=((22, 22), (80, 90)), reject=True),
        ),
        ("partition n2", Fault("partition", groups=({"n2"}, {"n1", "n3"}))),
        ("kill rank:3 --when 'step 2'", Fault("kill", rank=3)),
    ],
)
def test_faults_are_read(words, fault):
    cluster = cluster_of("{nodes: 3, nics: {a: , b: }}")
    assert parse_fault(split_when(shlex.split(words))[0], cluster) == fault
