"""Turns a job's placement into the message that tells each daemon what to start.

Ranks are named here by their numbers in the universe: see `pmix.client`.
"""

import os
from array import array
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.client import CPUSET, LOCALITY, MAX_UNIVERSE, PACKAGE_RANK, name_among
from mpibed_runtime.pmix.wire import Message
from mpibed_runtime.topology import Level, Topology, locality_string

from . import environment
from .options import Options
from .ranks import ProgramSettings
from .rmaps import JobMap, RankPlacement

FRESH_INTERPRETERS = Parameter(
    "mpibed_fresh_interpreters", False, "Start each Python rank as a new interpreter, instead of forking it"
)
SUPPLY_PACKAGE_RANK = Parameter(
    "mpibed_supply_package_rank", False, "Have the launcher supply pmix.pkgrank, as mpirun itself never does"
)


class Layout:
    """The nodes of one mpirun, and where the ranks of all its jobs are.

    The keys are hosts as the user wrote them. Each daemon's report fills in `names`, which are what the nodes
    call themselves, and `topologies`.
    """

    def __init__(self, job_name: str, identity: dict[str, Any]) -> None:
        self.job_name = job_name
        self.identity = identity
        self.names: dict[str, str] = {}
        self.topologies: dict[str, Topology] = {}
        self.hosts: list[str] = []  # those that have had ranks
        self.node_of = array("I")  # for each rank, an index into `hosts`
        self.first_ranks: list[int] = []  # of each job
        self.supplied: dict[str, dict[str, dict[int, Any]]] = {}  # host -> PMIx key -> rank -> value

    def add_job(self, hosts_of_ranks: list[str]) -> range:
        ranks = range(len(self.node_of), len(self.node_of) + len(hosts_of_ranks))
        if ranks.stop > MAX_UNIVERSE:
            text = f"One mpirun of the runtime can start at most {MAX_UNIVERSE} ranks, spawned ones included."
            raise HelpError("too-many-ranks", text)
        self.hosts = list(dict.fromkeys([*self.hosts, *hosts_of_ranks]))
        index_of = {host: index for index, host in enumerate(self.hosts)}
        self.node_of.extend(index_of[host] for host in hosts_of_ranks)
        self.first_ranks.append(ranks.start)
        return ranks

    def host_of(self, rank: int) -> str:
        return self.hosts[self.node_of[rank]]

    def node_name_of(self, rank: int) -> str:
        return self.names[self.host_of(rank)]

    def name_of(self, rank: int) -> tuple[int, int]:
        return name_among(self.first_ranks, rank)

    def explain_spawned(self, ranks: range) -> str:
        """Say in a report which job these ranks make up."""
        job, _ = self.name_of(ranks.start)
        if len(ranks) == 1:
            return f"Rank {ranks.start} was spawned: it is rank 0 of job {job}."
        return (
            f"Ranks {ranks.start}-{ranks[-1]} were spawned: they are ranks 0-{len(ranks) - 1} of job {job}."
        )

    def as_seen_from(self, host: str) -> dict[str, Any]:
        """Describe the universe for the PMIx clients of one node."""
        return {
            "hosts": [self.names[each] for each in self.hosts],
            "node_of": self.node_of.tobytes(),
            "first_ranks": self.first_ranks,
            "supplied": self.supplied[host],
        }


class LaunchPlan:
    """A placed job, arranged by node. Making one adds its `ranks` to the layout.

    `readers` are the ranks that get mpirun's standard input.
    """

    def __init__(self, options: Options, variables: Variables, job: JobMap, layout: Layout) -> None:
        self.job = job
        self.options = options
        self._variables = variables
        self._layout = layout
        self.readers = _stdin_readers(options.stdin, len(job.placements))
        self._settings = self._program_settings()
        self.ranks = layout.add_job([each.host for each in job.placements])
        self.placements: dict[str, list[RankPlacement]] = {}
        for rank, placement in zip(self.ranks, job.placements, strict=True):
            self.placements.setdefault(placement.host, []).append(placement._replace(rank=rank))
        for host, placements in self.placements.items():
            for key, values in self._supplied(placements, layout.topologies[host]).items():
                by_rank = layout.supplied.setdefault(host, {}).setdefault(key, {})
                by_rank.update(zip((each.rank for each in placements), values, strict=True))

    def cpus_of(self, placement: RankPlacement) -> list[int]:
        return sorted(placement.cpus or self._layout.topologies[placement.host].cpus)

    def messages(
        self, parent_port: str | None = None, adopted: bool = False
    ) -> Iterator[tuple[str, Message]]:
        """Yield each host that has ranks, with its launch message. An `adopted` job is running already."""
        common = self._layout.identity | {
            "name": self._layout.job_name,
            "nodes": len(self._layout.names),
            "singleton": False,
            "world": (self.ranks.start, self.ranks.stop),
            "parent_port": parent_port,
            "universe_size": self.job.slots,
        }
        # A lone rank's output cannot mix with another's, so its prompts need not wait for a newline.
        whole_lines = self.ranks.stop > 1 or self.options.tag_output or self.options.timestamp_output
        for host, placements in self.placements.items():
            job = common | {
                "layout": self._layout.as_seen_from(host),
                "local_peers": [each.rank for each in placements],
                "app_of": [each.program for each in placements],
                "oversubscribed": host in self.job.oversubscribed,
            }
            ranks = [
                (each.rank, each.local_rank, sorted(each.cpus or ()), each.rank in self.readers)
                for each in placements
            ]
            settings_here = {each.program: self._settings[each.program] for each in placements}
            yield host, ("adopt", job) if adopted else ("launch", job, settings_here, ranks, whole_lines)

    def _program_settings(self) -> list[Message]:
        environments = environment.for_programs(self.options, self._variables, self.job)
        may_fork = not self._variables.get(FRESH_INTERPRETERS)
        all_settings = []
        for program, added in zip(self.options.programs, environments, strict=True):
            directory = os.path.abspath(program.directory or ".")
            settings = ProgramSettings(
                argv=list(program.argv),
                environment=added,
                directory=directory,
                must_enter=bool(program.directory),
                search_first=program.path,
                may_fork=may_fork,
            )
            all_settings.append(tuple(settings))  # a message can hold only plain tuples
        return all_settings

    def _supplied(self, placements: list[RankPlacement], topology: Topology) -> dict[str, list[Any]]:
        """Return the PMIx keys that the launcher supplies, each with a value for every rank of one node."""
        bindings = {each.cpus for each in placements}
        localities = {cpus: locality_string(topology, cpus) for cpus in bindings}
        supplied: dict[str, list[Any]] = {
            CPUSET: [each.cpus and tuple(sorted(each.cpus)) for each in placements],
            LOCALITY: [localities[each.cpus] for each in placements],
        }
        if self._variables.get(SUPPLY_PACKAGE_RANK):
            supplied[PACKAGE_RANK] = list(_package_ranks(placements, topology))
        return supplied


def _package_ranks(placements: list[RankPlacement], topology: Topology) -> Iterator[int]:
    """Number each rank among those whose bindings touch the same packages."""
    counts: Counter[tuple[int, ...]] = Counter()
    for placement in placements:
        packages = tuple(each.logical for each in topology.touching(Level.PACKAGE, placement.cpus or ()))
        yield counts[packages]
        counts[packages] += 1


def _stdin_readers(choice: str, size: int) -> range:
    if choice == "all":
        return range(size)
    if choice == "none":
        return range(0)
    if choice.isdecimal() and int(choice) < size:
        return range(int(choice), int(choice) + 1)
    raise HelpError(
        "stdin-target-out-of-range",
        f"--stdin takes all, none or a rank from 0 to {size - 1}, not {choice!r}.",
    )
