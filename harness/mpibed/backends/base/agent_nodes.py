"""Running nodes that each have an agent: all that `namespaces` and `docker` do alike."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from mpibed.backends.base import Environment, Nodes, RunningCommand, Sink, agent
from mpibed.backends.base.agent.wire import Message
from mpibed.backends.base.agent_command import AgentCommand
from mpibed.backends.base.link import Links
from mpibed.cluster import Cluster, Nic
from mpibed.support.errors import TestbedError

# The size of each node's /dev/shm and TMPDIR, and of the shared directory. Only what is used takes memory.
STORAGE_BYTES = 2 << 30


def describe(cluster: Cluster) -> Message:
    """Return the plan from which agents set up their nodes. NICs with the same `link` reach each other."""
    links: dict[object, int] = {}

    def describe_nic(nic: Nic) -> Message:
        subnet = nic.address.network
        return {
            "name": nic.name,
            "mac": nic.mac,
            "address": str(nic.address.ip),
            "prefix": subnet.prefixlen,
            "subnet": str(subnet),
            "link": links.setdefault(subnet, len(links)) if nic.connected else None,
        }

    nodes = [
        {"name": node.name, "address": str(node.address), "nics": [describe_nic(nic) for nic in node.nics]}
        for node in cluster.nodes
    ]
    return {"nodes": nodes, "root": cluster.root}


class AgentNodes(Nodes):
    root = PurePosixPath(agent.ROOT)
    system_path = agent.SYSTEM_PATH

    def __init__(self, cluster: Cluster, links: Links, home: PurePosixPath | None = None) -> None:
        self.cluster = cluster
        self.home = home or PurePosixPath(agent.HOME)
        self.links = links
        self._commands: list[AgentCommand] = []
        self.configure(
            {node.name: {**self.inherited, **self.environment(node.name)} for node in cluster.nodes}
        )
        self._sent_before = self._counters()

    def environment(self, node: str) -> Environment:
        user = "root" if self.cluster.root else agent.USER
        return {
            "PATH": f"{agent.BIN}:{self.system_path}",
            "HOME": str(self.home),
            "USER": user,
            "LOGNAME": user,
            "TMPDIR": agent.TMPDIR,
            "MPIBED_SHM": agent.SHM,
        }

    def configure(self, environments: Mapping[str, Environment]) -> None:
        fields = {node: {"environment": each, "home": str(self.home)} for node, each in environments.items()}
        self.links.ask_each("configure", fields)

    def start(
        self, node: str, argv: Sequence[str], sink: Sink | None, *, stdin: bool = False
    ) -> RunningCommand:
        self._commands.append(AgentCommand(self.links, node, argv, sink, stdin))
        return self._commands[-1]

    def kill(self) -> None:
        self.links.ask_all("kill")
        # A node that had not yet been killed may have used `ssh` to start a command on one that had.
        if len(self.cluster.nodes) > 1:
            self.links.ask_all("kill")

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
