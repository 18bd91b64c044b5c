"""Turns a job's placement into the message that tells each daemon what to start."""

import os
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.client import CPUSET, LOCALITY, PACKAGE_RANK, new_identity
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


class LaunchPlan:
    """A placed job, arranged by node.

    `hosts` are the nodes that have ranks, as the user wrote them, and `names` are what they call themselves.
    `node_of` gives each rank's index into both. `readers` are the ranks that get mpirun's standard input.
    """

    def __init__(
        self,
        options: Options,
        variables: Variables,
        job: JobMap,
        names: Mapping[str, str],
        topologies: Mapping[str, Topology],
    ) -> None:
        self.job = job
        self.size = len(job.placements)
        self.placements: dict[str, list[RankPlacement]] = {}
        for placement in job.placements:
            self.placements.setdefault(placement.host, []).append(placement)
        self.hosts = list(self.placements)
        self.names = [names[host] for host in self.hosts]
        index_of = {host: index for index, host in enumerate(self.hosts)}
        self.node_of = array("I", [index_of[placement.host] for placement in job.placements])
        self.readers = _stdin_readers(options.stdin, self.size)
        self._topologies = topologies
        self._options = options
        self._variables = variables

    def host_of(self, rank: int) -> str:
        return self.names[self.node_of[rank]]

    def cpus_of(self, placement: RankPlacement) -> list[int]:
        return sorted(placement.cpus or self._topologies[placement.host].cpus)

    def messages(self, job_name: str) -> Iterator[Message]:
        """Yield the launch message for each of `hosts`."""
        all_settings = self._program_settings()
        common = new_identity() | {
            "name": job_name,
            "singleton": False,
            "hosts": self.names,
            "node_of": self.node_of.tobytes(),
            "universe_size": self.job.slots,
        }
        # A lone rank's output cannot mix with another's, so its prompts need not wait for a newline.
        whole_lines = self.size > 1 or self._options.tag_output or self._options.timestamp_output
        for host, placements in self.placements.items():
            job = common | {
                "local_peers": [each.rank for each in placements],
                "app_of": [each.program for each in placements],
                "oversubscribed": host in self.job.oversubscribed,
                "supplied": self._supplied(placements, self._topologies[host]),
            }
            ranks = [(each.rank, each.local_rank, each.rank in self.readers) for each in placements]
            settings_here = {each.program: all_settings[each.program] for each in placements}
            yield "launch", job, settings_here, ranks, whole_lines

    def _program_settings(self) -> list[Message]:
        environments = environment.for_programs(self._options, self._variables, self.job)
        may_fork = not self._variables.get(FRESH_INTERPRETERS)
        all_settings = []
        for program, added in zip(self._options.programs, environments, strict=True):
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
