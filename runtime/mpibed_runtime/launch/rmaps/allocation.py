"""Decide which hosts belong to the job, and how many slots each has.

The first source that names any host is the only one used: a rankfile, `--host`, `--hostfile`, the default
hostfile, and last mpirun's own node (ras_base_allocate.c).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mpibed_runtime.launch.options import Program, named_hosts
from mpibed_runtime.launch.rmaps.hostfile import Entry, read_hostfile, relative_index
from mpibed_runtime.launch.rmaps.policy import Mapper, Policy
from mpibed_runtime.launch.rmaps.rankfile import read_rankfile
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import step
from mpibed_runtime.series.placement import PlacementProfile

MAX_HOSTS = 4096


class Host(NamedTuple):
    name: str
    slots: int | None  # None: one for each core
    max_slots: int  # 0: no limit
    is_local: bool
    names: frozenset[str]  # every way to write it


def gather_hosts(
    programs: Sequence[Program], policy: Policy, profile: PlacementProfile, local_names: Sequence[str]
) -> list[Host]:
    """Return the hosts in the order of first mention, but with mpirun's own node first."""
    local = {*local_names, local_names[0].partition(".")[0], "localhost", "127.0.0.1"}

    def canonical(name: str) -> str:
        return local_names[0] if name in local or name.partition(".")[0] in local else name

    named = _entries(programs, policy, profile, canonical)
    entries = [each for each in named if relative_index(each.name, profile.bad_hostfile_status) is None]
    hosts: dict[str, Host] = {}
    for entry in entries or [Entry(local_names[0], None)]:
        name = canonical(entry.name)
        is_local = name == local_names[0]
        host = Host(name, entry.slots, entry.max_slots, is_local, frozenset(local if is_local else [name]))
        if earlier := hosts.get(name):
            slots = (earlier.slots or 0) + (entry.slots or 0)
            host = earlier._replace(slots=None if entry.slots is None else slots)
        hosts[name] = host._replace(names=host.names | {entry.name})
    if len(hosts) > MAX_HOSTS:
        raise HelpError("too-many-hosts", f"The job names {len(hosts)} hosts; the limit is {MAX_HOSTS}.")
    return sorted(hosts.values(), key=lambda host: not host.is_local)


def _entries(
    programs: Sequence[Program], policy: Policy, profile: PlacementProfile, canonical: Callable[[str], str]
) -> list[Entry]:
    status = profile.bad_hostfile_status
    if policy.file and (
        profile.rankfile_allocates or not any(each.hosts or each.hostfile for each in programs)
    ):
        return _file_entries(policy.file, policy, profile)
    entries = dash_host_entries(programs, profile, canonical)
    if any(relative_index(entry.name, status) is None for entry in entries):
        return entries
    paths = [program.hostfile for program in programs if program.hostfile] or [policy.default_hostfile or ""]
    return [entry for path in dict.fromkeys(paths) if path for entry in read_hostfile(path, status)]


@step
def dash_host_entries(
    programs: Sequence[Program], profile: PlacementProfile, canonical: Callable[[str], str]
) -> list[Entry]:
    """Return the hosts and slots that the programs' --host options give. One host's entries add up."""
    entries: list[Entry] = []
    for program in programs:
        named = [Entry(name, slots) for name, slots in named_hosts(program.hosts).items()]
        if not profile.adds_slots_of_programs:
            # The last count stands. An earlier entry stays, with no slots, to keep the order of the hosts.
            named_again = {canonical(entry.name) for entry in named}
            for position, earlier in enumerate(entries):
                if canonical(earlier.name) in named_again:
                    entries[position] = earlier._replace(slots=0)
        entries += named
    return entries


def _file_entries(path: str, policy: Policy, profile: PlacementProfile) -> list[Entry]:
    if policy.mapper is not Mapper.RANKFILE:
        return read_hostfile(path, profile.bad_hostfile_status)
    status = profile.bad_rankfile_status
    entries = [Entry(line.host, 1) for line in read_rankfile(path, status).values()]
    if relative := next((name for name, *_ in entries if relative_index(name, status) is not None), None):
        text = f"A relative host was specified, {relative}, but {path} allocates the hosts. Use its name."
        raise HelpError("relative-syntax", text, status)
    return entries


def program_hosts(program: Program, allocated: Sequence[str], status: int) -> list[tuple[str, int | None]]:
    """Return the hosts that one program names, with the slots that --host gave. `+n2` is `allocated[2]`."""
    named = list(named_hosts(program.hosts).items())
    if program.hostfile and not named:
        named = [(entry.name, None) for entry in read_hostfile(program.hostfile, status)]
    return [(_absolute(name, allocated, status), slots) for name, slots in named]


def _absolute(name: str, allocated: Sequence[str], status: int) -> str:
    index = relative_index(name, status)
    if index is not None and index >= len(allocated):
        text = f"The relative host {name} is out of range: the job has {len(allocated)} host(s), from +n0."
        raise HelpError("relative-node-not-found", text, status)
    return name if index is None else allocated[index]
