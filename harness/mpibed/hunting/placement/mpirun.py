"""Open MPI's mpirun: ORTE's options up to 4.1, and PRRTE's from 5.0 on."""

from abc import abstractmethod
from collections.abc import Iterator
from random import Random
from typing import ClassVar

from mpibed.case.model import Requires
from mpibed.hunting.placement.launcher import Command, Launcher
from mpibed.hunting.placement.mpirun_manual import Reading
from mpibed.hunting.placement.promises import Promise
from mpibed.hunting.placement.request import LEVELS, Host, Line, Request, hosts_of, node_name
from mpibed_runtime.topology import Level

_TWISTS = (
    *("PE", "PE of threads", "threads", "span", "oversubscribe", "nolocal", "ranking", "binding", "overload"),
    *("no count", "PE and no count", "programs", "ranked programs", "cpu list", "cpu range", "ordered"),
    *("relative hosts", "relative hosts that fill up"),
    *("max slots", "older options", "variables", "PE in variables", "parameter file", "capitals"),
)


class Mpirun(Launcher):
    program = "mpirun"
    rank_variable = "OMPI_COMM_WORLD_RANK"
    size_variable = "OMPI_COMM_WORLD_SIZE"
    prrte: ClassVar[bool]
    variable_option: ClassVar[str]
    variables: ClassVar[dict[str, str]]  # by the option whose default each is

    def must_start(self, request: Request) -> bool:
        return Reading(request, prrte=self.prrte).must_start()

    def promises(self, request: Request, started: int) -> Iterator[Promise]:
        return Reading(request, prrte=self.prrte).promises(started)

    def is_documented(self, request: Request) -> bool:
        r = request
        cpu = Level.PU if r.hwthreads else Level.CORE
        is_plain = r.pe == 1 and not r.hwthreads and not r.lines
        # Each pair is something that a request may use, and what that needs.
        needs = (
            (r.span, r.mapper == "level"),
            (r.pe > 1, r.mapper in ("slot", "node", "level", "ppr") and r.bind_to in (None, cpu)),
            (r.pe > 1 and Level.PU in (r.level, r.bind_to), r.hwthreads),
            (r.nolocal, r.usable_hosts and not r.lines),
            (r.overload or r.if_supported, r.bound_level),
            (r.cpu_list, is_plain and r.mapper in ("default", "pe-list")),
            (r.as_range, len(r.cpu_list) > 1 and len(r.cpu_list) == r.cpu_list[-1] - r.cpu_list[0] + 1),
            (r.ordered, r.mapper == "pe-list"),
            (r.relative or r.by_package, r.mapper == "rankfile"),
            (r.lines, not r.rank_by and not r.hwthreads and sum(r.counts) in (0, len(r.lines))),
            (r.mapper == "rankfile", not r.bind_to and r.host_list != "none"),
            (r.mapper == "seq", r.host_list in ("repeats", "hostfile") and r.hosts == hosts_of(r.lines)),
            (r.mapper == "pe-list", r.cpu_list and r.bind_to in (None, Level.CORE)),
            (len(r.counts) > 1, r.mapper != "ppr"),
            (r.socket, Level.PACKAGE in (r.level, r.bind_to)),
            (r.spelling in ("variables", "parameter file"), not r.socket and not r.cpu_list),
            (r.spelling in ("variables", "parameter file"), r.mapper not in ("default", "rankfile")),
        )
        return all(need for is_used, need in needs if is_used)

    def command(self, request: Request) -> Command:
        options, files = _hosts(request)
        if request.mapper == "rankfile":
            files["ranks"] = "".join(_rankfile_line(request, *each) for each in enumerate(request.lines))
        mapping, flags = self._mapping(request)
        policies = {"--map-by": mapping, "--rank-by": self._word(request, request.rank_by)}
        policies["--bind-to"] = self._binding(request)
        chosen = {option: _cased(request, value) for option, value in policies.items() if value}
        if request.spelling == "parameter file":
            parameters = "".join(f"{self.variables[option]} = {value}\n" for option, value in chosen.items())
            return Command(options + flags, files, parameters)
        for option, value in chosen.items():
            as_variable = request.spelling == "variables"
            options += (
                [self.variable_option, self.variables[option], value] if as_variable else [option, value]
            )
        return Command(options + flags, files)

    @abstractmethod
    def _mapping(self, request: Request) -> tuple[str, list[str]]:
        """Return the value of --map-by, and the options that say what it does not."""

    def _policy(self, request: Request) -> str:
        level = self._word(request, request.level)
        named = {"default": "", "level": level, "ppr": f"ppr:{request.per_object}:{level or 'node'}"}
        return named.get(request.mapper, request.mapper)

    def _word(self, request: Request, word: str | None) -> str:
        return (word or "").replace(
            Level.PACKAGE, "socket" if request.socket or not self.prrte else "package"
        )

    def _binding(self, request: Request) -> str:
        qualifiers = ["overload-allowed"] * request.overload + ["if-supported"] * request.if_supported
        return self._qualified(self._word(request, request.bind_to), qualifiers)

    def _qualified(self, policy: str, qualifiers: list[str]) -> str:
        return f"{policy}:{(':' if self.prrte else ',').join(qualifiers)}" if qualifiers else policy


class Orte(Mpirun):
    prrte = False
    requires = Requires(release="<5")
    series = "4.1"
    mappers = ("default", "slot", "node", "level", "ppr", "seq", "rankfile")
    twists = (*_TWISTS, "zero slots")
    variable_option = "--mca"
    variables: ClassVar = {
        "--map-by": "rmaps_base_mapping_policy",
        "--rank-by": "rmaps_base_ranking_policy",
        "--bind-to": "hwloc_base_binding_policy",
    }

    def draw_ranking(self, rng: Random) -> str:
        level = rng.choice((Level.PACKAGE, Level.CORE, *LEVELS))
        return rng.choice(("slot", "node", level, level, f"{level}:span"))

    def is_documented(self, request: Request) -> bool:
        return not request.socket and super().is_documented(request)

    def _mapping(self, request: Request) -> tuple[str, list[str]]:
        is_older = request.spelling == "older options"
        policy = self._policy(request)
        flags = ["--use-hwthread-cpus"] * request.hwthreads + ["--nolocal"] * request.nolocal
        flags += ["--cpu-set", _cpu_list(request)] * bool(request.cpu_list)
        if request.mapper == "rankfile":
            policy, flags = "", [*flags, "--rankfile", "ranks"]
        if is_older and request.pe == 1 and not request.span and (older := _older_mapping(request)):
            policy, flags = "", flags + older
        modifiers = [f"PE={request.pe}"] * (request.pe > 1) + ["SPAN"] * request.span
        if policy and not is_older:
            return self._qualified(policy, modifiers + ["OVERSUBSCRIBE"] * request.oversubscribe), flags
        return self._qualified(policy, modifiers), flags + ["--oversubscribe"] * request.oversubscribe


class Prrte(Mpirun):
    prrte = True
    requires = Requires(release=">=5.0")
    mappers = (*Orte.mappers, "pe-list")
    twists = (*_TWISTS, "socket")
    variable_option = "--prtemca"
    variables: ClassVar = {
        "--map-by": "rmaps_default_mapping_policy",
        "--rank-by": "rmaps_default_ranking_policy",
        "--bind-to": "hwloc_default_binding_policy",
    }

    def draw_ranking(self, rng: Random) -> str:
        return rng.choice(("slot", "node", "fill", "span"))

    def is_documented(self, request: Request) -> bool:
        has_slots = all(host.slots != 0 for host in request.hosts)
        may_bind = request.hwthreads or request.bind_to != Level.PU
        return has_slots and may_bind and super().is_documented(request)

    def _mapping(self, request: Request) -> tuple[str, list[str]]:
        policy, flags = self._policy(request), []
        modifiers = [f"PE={request.pe}"] * (request.pe > 1) + ["SPAN"] * request.span
        if request.mapper == "pe-list":
            policy, modifiers = f"pe-list={_cpu_list(request)}", ["ORDERED"] * request.ordered
        elif request.mapper == "rankfile":
            modifiers = ["file=ranks"]
        elif request.cpu_list:
            flags = ["--cpu-set", _cpu_list(request)]
        switches = (
            (request.hwthreads, "HWTCPUS", "--use-hwthread-cpus"),
            (request.oversubscribe, "OVERSUBSCRIBE", "--oversubscribe"),
            (request.nolocal, "NOLOCAL", "--nolocal"),
        )
        if policy and request.spelling != "older options":
            return self._qualified(policy, modifiers + [word for is_on, word, _ in switches if is_on]), flags
        flags += [option for is_on, _, option in switches if is_on]
        if request.mapper == "rankfile":
            return "", [*flags, "--rankfile", "ranks"]
        if not modifiers and (older := _older_mapping(request)):
            return "", flags + older
        return self._qualified(policy, modifiers), flags

    def must_start(self, request: Request) -> bool:
        # This option stands for a binding too, which may then conflict with another.
        is_flag = request.spelling == "older options" or request.mapper == "default"
        conflicts = request.hwthreads and is_flag and request.bind_to is not None
        return not conflicts and super().must_start(request)


def _older_mapping(request: Request) -> list[str]:
    if request.mapper == "ppr" and request.level is None:
        return ["--npernode", str(request.per_object)]
    if request.mapper == "ppr" and request.level is Level.PACKAGE and not request.bind_to:
        return ["--npersocket", str(request.per_object)]
    if request.mapper in ("slot", "node") and not request.rank_by:
        return [f"--by{request.mapper}"]
    return []


def _cased(request: Request, value: str) -> str:
    name, equals, file = value.partition("=ranks")
    return name.upper() + equals + file.upper() if request.capitals else value


def _cpu_list(request: Request) -> str:
    cpus = request.cpu_list
    return f"{cpus[0]}-{cpus[-1]}" if request.as_range else ",".join(map(str, cpus))


def _hosts(request: Request) -> tuple[list[str], dict[str, str]]:
    """Return the options and the files that name the hosts."""
    if request.host_list == "none":
        return [], {}
    if request.mapper == "seq":
        entries = [node_name(line.node) for line in request.lines]
    elif request.host_list == "counts":
        entries = [f"{node_name(host.node)}:{host.slots}" for host in request.hosts]
    elif request.host_list == "repeats":
        entries = [node_name(host.node) for host in request.hosts for _ in range(host.slots or 0)]
    else:
        entries = [_hostfile_line(host) for host in request.hosts]
    if request.host_list == "hostfile":
        return ["--hostfile", "hosts"], {"hosts": "".join(f"{entry}\n" for entry in entries)}
    return ["--host", ",".join(entries)], {}


def _hostfile_line(host: Host) -> str:
    counts = {"slots": host.slots, "max_slots": host.max_slots}
    return " ".join([node_name(host.node), *(f"{name}={count}" for name, count in counts.items() if count)])


def _rankfile_line(request: Request, rank: int, line: Line) -> str:
    position = [host.node for host in request.hosts].index(line.node)
    host = f"+n{position}" if request.relative else node_name(line.node)
    shape = request.shapes[line.node]
    in_package = shape.numa_nodes * shape.cores
    package, first = divmod(line.first_core, in_package)
    prefix = f"{package}:"
    if not request.by_package or first + line.cores > in_package:
        prefix, first = "", line.first_core
    cores = f"{first}-{first + line.cores - 1}" if line.cores > 1 else first
    return f"rank {rank}={host} slot={prefix}{cores}\n"
