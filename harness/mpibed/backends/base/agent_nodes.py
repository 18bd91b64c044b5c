"""Running nodes that each have an agent: all that `namespaces` and `docker` do alike."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from mpibed.backends.base import Environment, Nodes, RunningCommand, Sink, agent
from mpibed.backends.base.agent.wire import Message
from mpibed.backends.base.agent_command import AgentCommand
from mpibed.backends.base.injector import Injector
from mpibed.backends.base.link import Links
from mpibed.cluster import Cluster, Nic, Node
from mpibed.cluster.settings import nic_of
from mpibed.results.faults import FaultEvent
from mpibed.support.errors import TestbedError

# The size of each node's /dev/shm and TMPDIR, and of the shared directory. Only what is used takes memory.
STORAGE_BYTES = 2 << 30

# A new network namespace starts from the host's values of these.
_NO_FILTER = {"net/ipv4/conf/all/rp_filter": "0", "net/ipv4/conf/default/rp_filter": "0"}
_ARP = {
    # Several NICs may share a subnet, and each then answers for its own address only.
    "static": {"net/ipv4/conf/all/arp_ignore": "1", "net/ipv4/conf/all/arp_announce": "2"},
    "dynamic": {
        f"net/ipv4/conf/{where}/arp_{name}": "0"
        for where in ("all", "default")
        for name in ("ignore", "announce", "filter")
    },
}
_IPV6 = {"net/ipv6/conf/all/disable_ipv6": "0", "net/ipv6/conf/default/disable_ipv6": "0"}


def describe(cluster: Cluster) -> Message:
    """Return the plan from which agents set up their nodes. NICs with the same `link` reach each other."""
    return {"nodes": list(map(_describe_node, cluster.nodes)), "root": cluster.root}


def _describe_node(node: Node) -> Message:
    own = {path: value for path, value in node.sysctls if not nic_of(path)}
    return {
        "name": node.name,
        "resolves_to": list(map(str, node.resolves_to)),
        "reached_at": list(map(str, node.reached_at)),
        "nics": list(map(_describe_nic, node.nics)),
        "routing": node.routing,
        "arp": node.arp,
        "sysctls": _NO_FILTER | _ARP[node.arp] | (_IPV6 if node.has_ipv6 else {}) | own,
        "nic_sysctls": {path: value for path, value in node.sysctls if nic_of(path)},
        "shm": node.shm,
        "blocked": node.blocked,
    }


def _describe_nic(nic: Nic) -> Message:
    addresses = [
        {"ip": str(each.ip), "prefix": each.network.prefixlen, "subnet": str(each.network), "label": label}
        for each, label in zip(nic.addresses, nic.labels, strict=True)
    ]
    return {
        "name": nic.name,
        "mac": nic.mac,
        "mtu": nic.mtu,
        "bridge": nic.bridge,
        "addresses": addresses,
        "link": nic.link,
    }


def login_variables(nodes: Nodes, system_path: str) -> Environment:
    user = "root" if nodes.cluster.root else agent.USER
    return {"PATH": f"{agent.BIN}:{system_path}", "HOME": str(nodes.home), "USER": user, "LOGNAME": user}


class AgentNodes(Nodes):
    root = PurePosixPath(agent.ROOT)
    system_path = agent.SYSTEM_PATH

    def __init__(self, cluster: Cluster, links: Links, home: PurePosixPath | None = None) -> None:
        self.cluster = cluster
        self.home = home or PurePosixPath(agent.HOME)
        self.links = links
        self._injector = Injector(cluster, links)
        self._commands: list[AgentCommand] = []
        self.configure(
            {node.name: {**self.inherited, **self.environment(node.name)} for node in cluster.nodes}
        )
        self._sent_before = self._counters()

    def environment(self, node: str) -> Environment:
        return login_variables(self, self.system_path) | {"TMPDIR": agent.TMPDIR, "MPIBED_SHM": agent.SHM}

    def configure(self, environments: Mapping[str, Environment]) -> None:
        fields = {node: {"environment": each, "home": str(self.home)} for node, each in environments.items()}
        self.links.ask_each("configure", fields)

    def start(
        self, node: str, argv: Sequence[str], sink: Sink | None, *, stdin: bool = False
    ) -> RunningCommand:
        self._commands.append(AgentCommand(self.links, self._injector, node, argv, sink, stdin))
        return self._commands[-1]

    def start_script(self, argv: Sequence[str], sink: Sink | None, *, stdin: bool = False) -> RunningCommand:
        command = super().start_script(argv, sink, stdin=stdin)
        self._commands[-1].reader = self._injector.read
        self._injector.start_clock()
        return command

    def kill(self) -> None:
        self.links.ask_all("kill")
        # A node that had not yet been killed may have used `ssh` to start a command on one that had.
        if len(self.cluster.nodes) > 1:
            self.links.ask_all("kill")
        self._injector.stop()

    def injected(self) -> list[FaultEvent]:
        return self._injector.events()

    def sent(self) -> dict[str, dict[str, int]]:
        now, before = self._counters(), self._sent_before
        return {
            node.name: {
                nic.name: max(0, now[node.name].get(nic.name, 0) - before[node.name][nic.name])
                for nic in node.nics
            }
            for node in self.cluster.nodes
        }

    def killed(self) -> set[tuple[str, int]]:
        return {(node, pid) for node, reply in self.links.ask_all("killed").items() for pid in reply["pids"]}

    def fault(self) -> str | None:
        try:
            self.links.ask_all("check")
        except TestbedError as error:
            return str(error)
        return self.links.fault

    def release(self) -> None:
        """Stop passing on the streams of every command."""
        self.links.commands.clear()
        while self._commands:
            self._commands.pop().release()

    def _counters(self) -> dict[str, dict[str, int]]:
        return {node: reply["sent"] for node, reply in self.links.ask_all("sent").items()}
