"""Works out the nodes, cores and NICs that an mpirun command needs."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network

from mpibed.authoring.script import Command
from mpibed.case.model import DEFAULT_TOPOLOGY, ClusterSpec, NicKind, NicSpec, NodeSpec
from mpibed_runtime.public import HelpError, named_hosts

Slots = dict[str, int | None]

_DEFAULT_CORES = 8
_LOCAL = ("localhost", "127.0.0.1")
_BRIDGES = ("docker", "virbr", "br-", "cni")


def cluster_for(launch: Command, settings: Mapping[str, str], host_files: Iterable[str]) -> ClusterSpec:
    """`settings` holds MCA and environment variables; `host_files` the texts of hostfiles and rankfiles."""
    hosts = hosts_of(launch, host_files)
    nics = _nics(settings)
    names = [name for name in hosts if name not in _LOCAL]
    # The launch agent matters only if mpirun runs somewhere else.
    elsewhere = len(names) == 1 and any(name.startswith("plm_") for name in settings)
    if elsewhere or (names and len(names) < len(hosts)):
        names.insert(0, "login" if "login" not in names else "login0")
    return ClusterSpec(
        nodes=_nodes(names, nics),
        topology=_topology(launch, hosts, settings),
        nics=None if any(map(_address, names)) else nics or None,
        user="root" if any(option.name == "allow-run-as-root" for option in launch.options) else None,
    )


def hosts_of(launch: Command, host_files: Iterable[str]) -> Slots:
    hosts: Slots = {}
    for text in host_files:
        for line in text.splitlines():
            if match := re.match(r"\s*(?:rank\s+\d+\s*=\s*)?([\w.@-]+)(?:[^#]*\bslots\s*=\s*(\d+))?", line):
                hosts[match[1]] = int(match[2]) if match[2] else hosts.get(match[1])
    for value in values_of(launch, "host"):
        with suppress(HelpError):  # a malformed list may be the very bug
            hosts |= named_hosts([value])
    return {name.rpartition("@")[2]: slots for name, slots in hosts.items() if not re.search(r"[$`+]", name)}


def values_of(launch: Command, option: str) -> list[str]:
    return [value for segment in launch.segments for value in segment.values(option)]


def ranks_of(launch: Command) -> int:
    """Count the ranks that the command asks for; 0 if it leaves that open."""
    return sum(int(value) for value in values_of(launch, "np") if re.fullmatch(r"[0-9]{1,9}", value))


def ranks_per_node(launch: Command) -> int:
    """Give the count of `-N` or `ppr:N:node`; 0 if there is none."""
    rules = " ".join(values_of(launch, "map-by")).lower()
    given = re.findall(r"ppr:(\d{1,9}):node", rules) + values_of(launch, "npernode")
    given += ["1" for option in launch.options if option.name == "pernode"]
    return max((int(value) for value in given if re.fullmatch(r"[0-9]{1,9}", value)), default=0)


def _address(name: str) -> IPv4Address | None:
    try:
        return IPv4Address(name)
    except ValueError:
        return None


def _nodes(names: list[str], nics: dict[str, NicSpec]) -> int | list[str] | dict[str, NodeSpec]:
    if not names:
        return 1
    if not any(map(_address, names)):
        return names
    spare = (f"n{number}" for number in range(1, 2 * len(names) + 1) if f"n{number}" not in names)
    subnets = [IPv4Network(nic.subnet) for nic in nics.values() if nic.subnet]
    addresses = list(filter(None, map(_address, names)))
    common = next(
        network
        for length in (24, 16, 8, 1, 0)
        if all(each in (network := IPv4Network((addresses[0], length), strict=False)) for each in addresses)
    )
    subnet = next((each for each in subnets if all(address in each for address in addresses)), common)
    carrier = next(
        (name for name, nic in nics.items() if nic.subnet == str(subnet)), next(iter(nics), "eth0")
    )
    nodes = {}
    for name in names:
        nic = NicSpec(address=f"{name}/{subnet.prefixlen}") if _address(name) else NicSpec(subnet=str(subnet))
        nodes[next(spare) if _address(name) else name] = NodeSpec(nics={**nics, carrier: nic})
    return nodes


def _nics(settings: Mapping[str, str]) -> dict[str, NicSpec]:
    def listed(ending: str) -> list[str]:
        values = ",".join(value for name, value in settings.items() if name.endswith(ending))
        return [
            item for item in dict.fromkeys(re.split(r"\s*,\s*", values)) if not re.match(r"$|lo$|127\.", item)
        ]

    included, excluded = listed("if_include"), listed("if_exclude")
    devices = [item.partition(":")[0] for item in listed("UCX_NET_DEVICES") if item != "all"]
    kind = _fabric(settings)
    named = [*included, *devices, *excluded]
    spare = (f"eth{number}" for number in range(100) if not any(f"eth{number}".startswith(n) for n in named))
    nics: dict[str, NicSpec] = {}
    if not included and (named or kind):
        nics[next(spare, "net0")] = NicSpec()
    for item in named:
        if "/" in item:
            with suppress(ValueError):
                nics[next(spare, "net1")] = NicSpec(subnet=str(IPv4Network(item, strict=False)))
        elif re.fullmatch(r"[A-Za-z][\w.-]{0,14}", item, re.ASCII):
            bridge = item in excluded and item.startswith(_BRIDGES)
            nics[item] = NicSpec(
                kind="infiniband" if item.startswith("mlx") else "ethernet", connected=not bridge
            )
    if kind and all(nic.kind != kind for nic in nics.values()):
        nics[{"omnipath": "hfi1_0", "efa": "efa0"}.get(kind, "mlx5_0")] = NicSpec(kind=kind)
    return nics


def _fabric(settings: Mapping[str, str]) -> NicKind | None:
    """Name the kind of NIC without which the components that the command forces would decline."""
    providers = [
        value for name, value in settings.items() if name.endswith(("provider_include", "FI_PROVIDER"))
    ]
    if settings.get("mtl") == "psm2" or "psm2" in providers:
        return "omnipath"
    if "efa" in providers:
        return "efa"
    widened = any(name.endswith("ucx_tls") for name in settings)
    return "infiniband" if settings.get("pml") == "ucx" and not widened else None


def _topology(launch: Command, hosts: Slots, settings: Mapping[str, str]) -> str:
    names = {option.name for option in launch.options}
    policies = [value for name in ("map-by", "bind-to", "rank-by") for value in values_of(launch, name)]
    rules = " ".join([*policies, *(value for name, value in settings.items() if "policy" in name)]).lower()
    threads = 2 if "use-hwthread-cpus" in names or "hwt" in rules else 1
    width = max(
        _numbers(r"\bpe=(\d+)", rules) + _numbers(r"\d+", *values_of(launch, "cpus-per-proc")), default=1
    )
    ranks = max([ranks_per_node(launch), *filter(None, hosts.values())])
    ranks = max([ranks, *(2 * count for count in _numbers(r"ppr:(\d+):(?!node|core|hwt)", rules))])
    if ranks_of(launch):
        ranks = min(ranks or -(-ranks_of(launch) // max(len(hosts), 1)), ranks_of(launch))
    if "oversubscribe" in names or "oversubscribe" in rules:
        ranks = 1
    cpus = _numbers(r"\d+", *values_of(launch, "cpu-set"), *values_of(launch, "cpu-list"))
    cores = max(_DEFAULT_CORES, (ranks + ranks % 2) * width, max(cpus, default=0) + 1)
    caches = "".join(f" {level}:1" for level in ("l3", "l2", "l1") if f"{level}cache" in rules)
    if (cores, threads, caches) == (_DEFAULT_CORES, 1, ""):
        return DEFAULT_TOPOLOGY
    return f"package:2 numa:1{caches} core:{-(-cores // 2)} pu:{threads}"


def _numbers(pattern: str, *texts: str) -> list[int]:
    return [int(digits[:9]) for text in texts for digits in re.findall(pattern, text)]
