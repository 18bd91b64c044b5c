"""Gives a container the case's NICs, and no other interface.

A container has one Docker network, the carrier. Each NIC is a VXLAN device over it, so a case can have any
subnet, in any number of workers at once. The carrier's own interface moves to a network namespace in which
nothing runs, so that no MPI chooses it and no program counts its bytes.
"""

from __future__ import annotations

import os
from ipaddress import IPv4Address, IPv4Interface

from . import kernel, netlink, network, system
from .wire import Message

_DEVICE = "_carrier"  # no NIC of a case can have this name
_NIC_GROUP = 1
_EVERYONE = "00:00:00:00:00:00"


def _mac(address: IPv4Address) -> str:
    return f"02:42:{address.packed.hex(':')}"


class Carrier:
    def __init__(self, address: str) -> None:
        """Hide the interface that Docker gave the container. That is the only use of CAP_SYS_ADMIN."""
        own, interface = kernel.namespace("net"), IPv4Interface(address)
        kernel.unshare("network", kernel.NET)
        hidden = kernel.namespace("net")  # never closed: nothing else keeps that namespace alive
        self._path = f"/proc/{os.getpid()}/fd/{hidden}"
        kernel.enter(own, kernel.NET)
        system.run_batch("ip", [f"link set dev eth0 netns {self._path}"])
        kernel.enter(hidden, kernel.NET)
        commands = [
            f"link set dev eth0 name {_DEVICE} address {_mac(interface.ip)}",
            *network.bring_up(_DEVICE),
        ]
        commands.append(f"address add {interface} dev {_DEVICE}")
        commands += [
            f"neigh add {peer} lladdr {_mac(peer)} dev {_DEVICE}" for peer in interface.network.hosts()
        ]
        system.run_batch("ip", commands)
        kernel.enter(own, kernel.NET)
        os.close(own)
        kernel.give_up_sys_admin()
        self._wired: Message | None = None

    def wire(self, plan: Message, node: Message) -> None:
        """Replace the node's NICs. Each one's VXLAN id (VNI) is its position in the node's list."""
        devices, forwarding = [], []
        if self._wired:
            network.forget(self._wired)
            devices.append(f"link delete group {_NIC_GROUP}")
        for vni, nic in enumerate(node["nics"]):
            vxlan = f"link-netns {self._path} type vxlan id {vni} dstport 4789 nolearning"
            devices.append(
                f"link add name {nic['name']} address {nic['mac']} mtu {nic['mtu']} group {_NIC_GROUP} "
                f"{'type bridge' if nic['bridge'] else vxlan}"
            )
            for other, peer in network.peers(plan, node, nic):
                route = f"dev {nic['name']} dst {other['carrier']} vni {other['nics'].index(peer)}"
                forwarding += [f"fdb append {mac} {route}" for mac in (peer["mac"], _EVERYONE)]
        system.run_batch("ip", devices)
        system.run_batch("bridge", forwarding)
        for path, value in node["nic_sysctls"].items():
            *_, name, setting = path.split("/")
            netlink.set_nic_setting(name, setting, int(value))
        network.configure(plan, node)
        self._wired = node
