"""The compose file of an export, and what each of its nodes is told at its start.

As on the docker back end, each NIC is a VXLAN device over one internal network. Docker's own networks could
not give the case's names, order, aliases or shared subnets.
"""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

import yaml

from mpibed.authoring.export.blueprint import Blueprint
from mpibed.authoring.export.image import DEFAULT_BASE
from mpibed.backends.base import File, agent, agent_nodes
from mpibed.backends.base.agent import network, system
from mpibed.backends.base.agent.wire import Message
from mpibed.cluster import Cluster
from mpibed.support.paths import bundled

_PLATFORMS = {"x86_64": "linux/amd64", "aarch64": "linux/arm64", "ppc64le": "linux/ppc64le"}
_VXLAN_HEADERS = 50
_EVERYONE = "00:00:00:00:00:00"
_HEADING = """\
# Run it:       docker compose up --build --abort-on-container-exit --exit-code-from {first}
# Or look in:   docker compose run --rm {first} bash
# Afterwards:   docker compose down --volumes
"""


def service_of(node: str) -> str:
    return node.lower()


def files(blueprint: Blueprint, values: Mapping[str, str], timeout: float) -> dict[PurePosixPath, File]:
    plan = agent_nodes.describe(blueprint.cluster)
    made = {f"nodes/{path.name}": path.read_text() for path in (bundled("images") / "export").glob("*.*")}
    for node in plan["nodes"]:
        made[f"nodes/{node['name']}/network.sh"] = _network_script(plan, node)
    common = system.etc_files(plan, plan["nodes"][0])
    made |= {f"nodes{path}": text for path, text in common.items() if path != "/etc/hostname"}
    heading = _HEADING.format(first=service_of(plan["nodes"][0]["name"]))
    compose = yaml.safe_dump(_compose(blueprint, plan, values, timeout), sort_keys=False, width=2**16)
    made["compose.yaml"] = heading + compose
    return {PurePosixPath(name): File(text.encode()) for name, text in made.items()}


def left_out(cluster: Cluster, script: str) -> Iterator[str]:
    if cluster.scheduler:
        yield "The nodes have no Slurm. Run `run.sh` on a cluster that has it."
    if re.search(r"(^|[;&|(])\s*fault\s", script, re.MULTILINE):
        yield "The nodes have no command `fault`. Cause each fault that `run.sh` names by hand."
    for node in agent_nodes.describe(cluster)["nodes"]:
        if node["blocked"]:
            yield f"No port of {node['name']} is blocked."
        for path in node["nic_sysctls"]:
            yield f"The sysctl {path.replace('/', '.')} is not set on {node['name']}."


def _compose(blueprint: Blueprint, plan: Message, values: Mapping[str, str], timeout: float) -> Message:
    names = [service_of(node["name"]) for node in plan["nodes"]]
    services = {}
    for name, node in zip(names, plan["nodes"], strict=True):
        environment = {**blueprint.environments[node["name"]], **values}
        services[name] = {
            "build": {"context": ".", "args": {"BASE": f"${{MPIBED_BASE_IMAGE:-{DEFAULT_BASE}}}"}},
            "platform": _PLATFORMS[blueprint.python.machine],
            "hostname": node["name"],
            "entrypoint": ["bash", "/reproducer/nodes/start.sh", node["name"]],
            "command": ["sleep", "infinity"],
            "working_dir": agent.HOME,
            "stop_signal": "SIGKILL",
            "cap_add": ["NET_ADMIN", "SYS_NICE", "SYS_PTRACE"],
            "shm_size": node["shm"] or agent_nodes.STORAGE_BYTES,
            "sysctls": {path.replace("/", "."): value for path, value in node["sysctls"].items()},
            "volumes": [f"home:{agent.HOME}", f"sockets:{agent.SOCKETS}"],
            "environment": {key: value.replace("$", "$$") for key, value in environment.items()},
        }
    services[names[0]] |= {
        "command": ["timeout", "--verbose", "--kill-after=5", str(math.ceil(timeout)), "bash", "run.sh"],
        "depends_on": names[1:],
    }
    services[names[0]]["environment"]["IS_FIRST_NODE"] = "1"
    mtu = max(nic["mtu"] for node in plan["nodes"] for nic in node["nics"]) + _VXLAN_HEADERS
    # A volume in memory is empty again once its containers have stopped.
    volumes = {name: {"driver_opts": {"type": "tmpfs", "device": "tmpfs"}} for name in ("home", "sockets")}
    carrier = {"internal": True, "driver_opts": {"com.docker.network.driver.mtu": str(mtu)}}
    return {"services": services, "networks": {"default": carrier}, "volumes": volumes}


def _network_script(plan: Message, node: Message) -> str:
    """Names and addresses were validated with the case, so none needs quoting."""
    lines = [f"# The NICs of {node['name']}. start.sh reads this file."]
    lines += [f"answer_to {name}" for name in [node["name"].lower(), *node["reached_at"]]]
    lines += [f"wait_for {other['name']}" for other in plan["nodes"] if other is not node]
    for vni, nic in enumerate(node["nics"]):
        kind = "bridge" if nic["bridge"] else f'vxlan id {vni} local "$own" dstport 4789 nolearning'
        lines += ["", f"ip link add name {nic['name']} address {nic['mac']} mtu {nic['mtu']} type {kind}"]
        for other, peer in network.peers(plan, node, nic):
            route = f'dev {nic["name"]} dst "${{carrier[{other["name"]}]}}" vni {other["nics"].index(peer)}'
            lines += [f"bridge fdb append {mac} {route}" for mac in (peer["mac"], _EVERYONE)]
    for family, commands in network.commands(plan, node).items():
        lines += ["", *(f"ip {family} {command}" for command in commands)] if commands else []
    return "\n".join(lines) + "\n"
