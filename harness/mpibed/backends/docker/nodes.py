"""A cluster on a worker's warm containers, for the length of one attempt."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from mpibed.backends.base import Environment, File, Nodes, agent, write_files
from mpibed.backends.base.agent.wire import Message
from mpibed.backends.base.agent_nodes import AgentNodes, describe
from mpibed.backends.base.link import Links
from mpibed.backends.docker import installs, owner, workdir
from mpibed.backends.docker.pool import Fittings, NodeContainer, Pool
from mpibed.backends.docker.system import HOST_INTERPRETER, Makeup
from mpibed.cluster import Cluster
from mpibed.support.errors import TestbedError

Workshop = Callable[[], AbstractContextManager[Nodes]]


class DockerNodes(AgentNodes):
    def __init__(
        self,
        cluster: Cluster,
        links: Links,
        first: NodeContainer,
        stack: ExitStack,
        makeup: Makeup,
        workshop: Workshop,
    ) -> None:
        self.system, self.inherited = makeup.system, makeup.variables
        if makeup.toolbox:
            folders = [*self.inherited.get("PATH", "").split(":"), *agent.SYSTEM_PATH.split(":")]
            self.system_path = ":".join([*dict.fromkeys(filter(None, folders)), f"{makeup.toolbox}/bin"])
        super().__init__(cluster, links)
        self.python = HOST_INTERPRETER if makeup.mounts else first.python
        self._makeup = makeup
        self._workshop = workshop
        self._first = first
        self._stack = stack

    def environment(self, node: str) -> Environment:
        return {**super().environment(node), "LANG": "C.UTF-8"}

    def put(self, files: Mapping[PurePosixPath, File]) -> None:
        listing = [(str(path), len(file.data), file.executable) for path, file in files.items()]
        self.links.ask(self._first.node, "put", b"".join(file.data for file in files.values()), files=listing)

    def get(self, directory: PurePosixPath) -> Path:
        reply, data = self.links.ask(self._first.node, "get", directory=str(directory))
        copy = self._stack.enter_context(tempfile.TemporaryDirectory(prefix=owner.directory_prefix()))
        files, start = {}, 0
        for path, size in reply["files"]:
            files[copy / PurePosixPath(path).relative_to(directory)] = File(data[start : start + size])
            start += size
        write_files(files)
        return Path(copy)

    def share(self, directory: Path) -> PurePosixPath:
        if any(map(directory.is_relative_to, self.system.host_directories)):
            return PurePosixPath(directory)
        return installs.install(self.links, self._first, [directory]) / directory.name

    def workshop(self) -> AbstractContextManager[Nodes]:
        return self._workshop() if self._makeup.toolbox else super().workshop()

    def toolbox(self) -> PurePosixPath:
        return installs.install_toolbox(self.links, self._first)


def _add_numpy(links: Links, containers: list[NodeContainer]) -> None:
    if cold := [each for each in containers if not each.has_numpy]:
        directory = installs.install(links, containers[0], installs.numpy_for(containers[0].python))
        links.ask_each("add_packages", {each.node: {"directory": str(directory)} for each in cold})
        for each in cold:
            each.has_numpy = True


def _begin(links: Links, containers: list[NodeContainer], plan: Message) -> None:
    for node, container in zip(plan["nodes"], containers, strict=True):
        node["carrier"] = container.carrier
    links.ask(containers[0].node, "prepare", plan=plan)
    links.ask_each(
        "begin", {each.node: {"plan": plan, "index": index} for index, each in enumerate(containers)}
    )


def _copy_back(nodes: DockerNodes, copied: workdir.Copy, first: NodeContainer) -> None:
    if not nodes.links.broken:
        nodes.kill()
        copied.fetch(first.container)
    else:
        with suppress(TestbedError):  # it would hide the error that broke the cluster
            copied.fetch(first.container)


def _end(pool: Pool, links: Links, cluster: Cluster) -> None:
    """Leave the containers as good as new, or else remove them."""
    to_remove = [node.name for node in cluster.nodes]
    try:
        if not cluster.root:  # root may have changed anything
            with suppress(TestbedError):
                to_remove = [node for node, reply in links.ask_all("end").items() if not reply["clean"]]
    finally:
        pool.discard(to_remove)


@contextmanager
def run_nodes(pool: Pool, cluster: Cluster, home: Path | None, workshop: Workshop) -> Iterator[DockerNodes]:
    with ExitStack() as stack:
        copied = workdir.Copy(home) if home else None
        plan = describe(cluster)
        containers = pool.take(
            {node["name"]: Fittings(node["sysctls"], node["shm"]) for node in plan["nodes"]}
        )
        links = Links(containers)
        stack.callback(_end, pool, links, cluster)
        if not pool.makeup.toolbox:
            _add_numpy(links, containers)
        _begin(links, containers, plan)
        nodes = DockerNodes(cluster, links, containers[0], stack, pool.makeup, workshop)
        if copied:
            copied.send(containers[0].container, 0 if cluster.root else agent.UID)
            stack.callback(_copy_back, nodes, copied, containers[0])
        stack.callback(nodes.release)
        yield nodes
