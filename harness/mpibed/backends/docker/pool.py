"""One worker's containers, with the network and the volume that they share.

A container's agent reads the socket that we attach to its standard input. However the harness ends, the
socket closes, the agent exits and the engine removes the container. The network and the volume cannot go
that way; they carry owner labels, and the next run sweeps them.
"""

import random
import re
import socket
import struct
import uuid
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any, NamedTuple, cast

from docker.errors import APIError, DockerException
from docker.models.containers import Container
from docker.types import IPAMConfig, IPAMPool, LogConfig, Mount

from mpibed.backends.base import Interpreter, agent, agent_nodes
from mpibed.backends.base.link import AgentLink, Links
from mpibed.backends.docker import engine, image, owner
from mpibed.backends.docker.system import Makeup
from mpibed.support.errors import Skip, TestbedError

_AGENT = "import sys; sys.path.append('/opt'); from agent.container import main; main()"
_FRAME = struct.Struct("!BxxxI")  # how the engine tells standard output (1) from standard error
_CARRIER_RANGE = IPv4Network("198.18.0.0/15")  # RFC 2544 sets it aside for test networks
_CARRIER_PREFIX = 23
_CAPABILITIES = [
    "NET_ADMIN",  # for the NICs
    "SYS_ADMIN",  # to hide the carrier; the agent gives it up before any job starts
    "SYS_NICE",  # without it, the engine's seccomp profile forbids mbind
    "SYS_PTRACE",  # without it, the profiles of older engines forbid CMA
]
_SUBNET_TAKEN = ("overlap", "already used")  # in the words of Docker, and of Podman
_PAGE_BYTES = 4096
_SPARE_CONTAINERS = 8
_THREADS = 8  # within the SDK's pool of connections
_NETWORK_OPTIONS = {
    "com.docker.network.bridge.inhibit_ipv4": "true",  # the host gets no address there
    "com.docker.network.driver.mtu": "65535",  # for a NIC's largest packets, and VXLAN's headers
}
_NO_SYSCTL = re.compile(r"/proc/sys/(net/[^:\s`]+)`?: (no such file|permission denied)", re.IGNORECASE)


class Fittings(NamedTuple):
    """What a container can be given only when it is created."""

    sysctls: dict[str, str]  # by path
    shm: int | None


class NodeContainer(AgentLink):
    """A running container, and the link to its agent."""

    python: Interpreter
    carrier: str
    fittings: Fittings
    has_numpy = False

    def __init__(self, node: str, container: Container) -> None:
        # Attach before the container starts. From its first moment, it then ends when the harness does.
        self._stream = container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        super().__init__(node, cast(socket.socket, getattr(self._stream, "_sock", self._stream)))
        self.container = container
        self._frames = bytearray()
        self._errors = bytearray()

    def unwrap(self, piece: bytes) -> bytes:
        self._frames += piece
        output = bytearray()
        while len(self._frames) >= _FRAME.size:
            stream, size = _FRAME.unpack_from(self._frames)
            end = _FRAME.size + size
            if len(self._frames) < end:
                break
            destination = output if stream == 1 else self._errors
            destination.extend(self._frames[_FRAME.size : end])
            del self._frames[:end]
        return bytes(output)

    def gone(self) -> TestbedError:
        last_words = self._errors.decode(errors="replace").strip().rpartition("\n")[2]
        return TestbedError(f"node {self.node} died: {last_words or 'its container was stopped or killed'}")

    def remove(self) -> None:
        with suppress(DockerException, OSError):  # it removes itself, and may be half way through that
            try:
                self.container.remove(force=True)
            except APIError:
                self.container.wait(condition="removed")
        # The response owns the stream, and since Python 3.13 complains at exit if that was closed under it.
        if response := getattr(self._stream, "_response", None):
            response.close()
        self._stream.close()
        self.connection.close()


class Pool:
    def __init__(self, makeup: Makeup) -> None:
        self.makeup = makeup
        self.client = engine.connect()
        self._labels = owner.labels()
        self._containers: dict[str, NodeContainer] = {}  # by host name, which is fixed for a container's life
        self._network: str | None = None
        self._volume: str | None = None
        try:
            with engine.doing("prepare for the nodes"):
                owner.sweep(self.client)
                self._create_network()
                self._image = makeup.system.image or image.node_image(self.client)
                self._mounts = self._create_volumes()
        except BaseException:
            self.close()
            raise

    def take(self, wanted: Mapping[str, Fittings]) -> list[NodeContainer]:
        """Return a clean container for each host name, starting those that are not warm."""
        spare = [name for name in self._containers if name not in wanted]
        unfit = [
            name
            for name, each in self._containers.items()
            if each.fittings != wanted.get(name, each.fittings) or not _answers(each)
        ]
        self.discard({*spare[:-_SPARE_CONTAINERS], *unfit})
        cold = [name for name in wanted if name not in self._containers]
        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(self._start, cold, [wanted[name] for name in cold]))
        return [self._containers[name] for name in wanted]

    def discard(self, names: Iterable[str]) -> None:
        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(NodeContainer.remove, [self._containers.pop(name) for name in names]))

    def close(self) -> None:
        self.discard(list(self._containers))
        with suppress(DockerException, OSError):  # what stays is labelled, and swept by the next run
            if self._network:
                self.client.api.remove_network(self._network)
            if self._volume:
                self.client.api.remove_volume(self._volume)
        self.client.close()

    def _create_network(self) -> None:
        # Explicit subnets, because the engine's own pools run out after about 30 networks.
        subnets = list(_CARRIER_RANGE.subnets(new_prefix=_CARRIER_PREFIX))
        for subnet in random.sample(subnets, len(subnets)):
            try:
                self._network = self._network_on(subnet)
            except APIError as error:
                if not any(words in str(error) for words in _SUBNET_TAKEN):
                    raise
            else:
                return
        raise TestbedError(f"Docker has no free subnet in {_CARRIER_RANGE}. Try `mpibed clean`")

    def _network_on(self, subnet: IPv4Network) -> str:
        name, ipam = f"mpibed-{uuid.uuid4()}", IPAMConfig(pool_configs=[IPAMPool(str(subnet))])
        self.client.api.create_network(
            name, internal=True, ipam=ipam, options=_NETWORK_OPTIONS, labels=self._labels
        )
        return name

    def _create_volumes(self) -> list[Mount]:
        shared, installs = f"mpibed-{uuid.uuid4()}", f"mpibed-installs-{owner.user()}"
        try:
            self._create_in_memory(shared, f"size={agent_nodes.STORAGE_BYTES}")
        except APIError as error:
            if "Project Quota" not in str(error):
                raise
            # Podman 4.3 takes `size` for a quota on its disk, even of a tmpfs.
            self._create_in_memory(shared, f"nr_blocks={agent_nodes.STORAGE_BYTES // _PAGE_BYTES}")
        self._volume = shared
        self.client.api.create_volume(installs, labels=owner.cache_labels())
        return [
            Mount(agent.BASE, shared),
            Mount(agent.INSTALLS, installs, read_only=True),
            Mount(agent.INSTALLS_WRITABLE, installs),
            *(Mount(str(path), str(path), "bind", read_only=True) for path in self.makeup.mounts),
        ]

    def _create_in_memory(self, name: str, limit: str) -> None:
        options = {"type": "tmpfs", "device": "tmpfs", "o": f"{limit},mode=755"}
        self.client.api.create_volume(name, driver_opts=options, labels=self._labels)

    def _start(self, name: str, fittings: Fittings) -> None:
        with engine.doing(f"start node {name}"):
            container = self._create(name, fittings)
            try:
                with engine.packed({"agent": Path(agent.__file__).parent}) as file:
                    container.put_archive("/opt", file)
                node = NodeContainer(name, container)
            except BaseException:
                container.remove(force=True)
                raise
            node.fittings = fittings
            self._containers[name] = node
            try:
                container.start()
                self._greet(node)
            except BaseException as error:
                self._containers.pop(name).remove()
                if missing := _NO_SYSCTL.search(str(error)):
                    raise Skip(_cannot_set(missing[1].replace("/", "."))) from None
                raise

    def _create(self, name: str, fittings: Fittings) -> Container:
        sizes = dict.fromkeys((agent.SHM, agent.TMPDIR, "/tmp"), agent_nodes.STORAGE_BYTES)
        sizes[agent.SHM] = fittings.shm or agent_nodes.STORAGE_BYTES
        sysctls = {path.replace("/", "."): value for path, value in fittings.sysctls.items()}
        return self.client.containers.create(
            self._image,
            **self._agent_settings(),
            user="0",
            hostname=name,
            labels=self._labels,
            network=self._network,
            mounts=self._mounts,
            tmpfs={path: f"exec,mode=1777,size={size}" for path, size in sizes.items()},
            cap_add=_CAPABILITIES,
            # With no closed connection remembered, a port is free again for the next case.
            sysctls={"net.ipv4.tcp_max_tw_buckets": "0", **sysctls},
            stdin_open=True,
            auto_remove=True,
            init=False,
            log_config=LogConfig(type="none"),
            use_config_proxy=False,
        )

    def _agent_settings(self) -> dict[str, Any]:
        toolbox = self.makeup.toolbox
        if not toolbox:
            return {"entrypoint": ["python3", "-IB", "-c"], "command": [_AGENT]}
        python = f"{toolbox}/python3"
        return {
            "entrypoint": ["/bin/sh", python, "-IBS", "-c"],
            "command": [f"import sys; sys.executable = {python!r}; {_AGENT}"],
            "environment": {"PATH": f"{toolbox}/bin", "LD_PRELOAD": ""},
            "healthcheck": {"test": ["NONE"]},
            # SELinux would keep a container from reading the host's files.
            "security_opt": ["label=disable"] if self.makeup.mounts else None,
        }

    def _greet(self, node: NodeContainer) -> None:
        node.container.reload()
        (endpoint,) = node.container.attrs["NetworkSettings"]["Networks"].values()
        node.carrier = endpoint["IPAddress"]
        address, mounts = f"{node.carrier}/{_CARRIER_PREFIX}", list(map(str, self.makeup.mounts))
        reply, _ = Links([node]).ask(node.node, "hello", address=address, mounts=mounts)
        node.python = Interpreter(reply["executable"], tuple(reply["version"]), reply["machine"])


def _cannot_set(sysctl: str) -> str:
    if sysctl.endswith(".disable_ipv6"):
        return "the nodes' kernel has no IPv6"
    return f"a node cannot set the sysctl {sysctl} here: the engine's kernel has none for a container"


def _answers(container: NodeContainer) -> bool:
    try:
        Links([container]).ask(container.node, "check")
    except TestbedError:
        return False
    return True
