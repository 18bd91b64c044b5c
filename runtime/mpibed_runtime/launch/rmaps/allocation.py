"""Decide which hosts belong to the job, and how many slots each has.

The first source that names any host is the only one used: a rankfile, `--host`, `--hostfile`, the default
hostfile, and last mpirun's own node (ras_base_allocate.c).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mpibed_runtime.launch.options import Program, named_hosts
from mpibed_runtime.launch.rmaps.hostfile import HostEntry, read_hostfile, relative_index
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
        """Turn any name of mpirun's node into its host name. Other nodes are known only as written."""
        return local_names[0] if name in local or name.partition(".")[0] in local else name

    # A relative host, such as +n1, points into the allocation and adds nothing to it.
    entries = [
        entry
        for entry in _entries(programs, policy, profile, canonical)
        if not _is_relative(entry.name, profile.bad_hostfile_status)
    ]
    hosts: dict[str, Host] = {}
    for entry in entries or [HostEntry(local_names[0], None)]:
        name = canonical(entry.name)
        if name in hosts:
            hosts[name] = _with_entry(hosts[name], entry)
        else:
            is_local = name == local_names[0]
            names = frozenset([*local, entry.name] if is_local else [name])
            hosts[name] = Host(name, entry.slots, entry.max_slots, is_local, names)
    if len(hosts) > MAX_HOSTS:
        raise HelpError("too-many-hosts", f"The job names {len(hosts)} hosts; the limit is {MAX_HOSTS}.")
    return sorted(hosts.values(), key=lambda host: not host.is_local)


def _with_entry(host: Host, entry: HostEntry) -> Host:
    """Add a further mention of a host: its slots add up, unless the new one asks for a slot per core."""
    slots = None if entry.slots is None else (host.slots or 0) + entry.slots
    return host._replace(slots=slots, names=host.names | {entry.name})


def _is_relative(name: str, status: int) -> bool:
    return relative_index(name, status) is not None


def _entries(
    programs: Sequence[Program], policy: Policy, profile: PlacementProfile, canonical: Callable[[str], str]
) -> list[HostEntry]:
    """Read the first source that names any host."""
    status = profile.bad_hostfile_status
    names_hosts = any(program.hosts or program.hostfile for program in programs)
    if policy.file and (not names_hosts or _rankfile_allocates(policy, profile)):
        return _file_entries(policy.file, policy, profile)
    entries = dash_host_entries(programs, profile, canonical)
    if not all(_is_relative(entry.name, status) for entry in entries):
        return entries
    paths = [program.hostfile for program in programs if program.hostfile]
    if not paths and policy.default_hostfile:
        paths = [policy.default_hostfile]
    from_files = []
    for path in dict.fromkeys(paths):  # a file that two programs name counts once
        from_files += read_hostfile(path, status)
    return from_files


def _rankfile_allocates(policy: Policy, profile: PlacementProfile) -> bool:
    """Say whether a rankfile's hosts replace those that the options name. Relative ones need those."""
    if not (profile.rankfile_allocates and policy.file):
        return False
    status = profile.bad_rankfile_status
    return not any(_is_relative(line.host, status) for line in read_rankfile(policy.file, status).values())


@step
def dash_host_entries(
    programs: Sequence[Program], profile: PlacementProfile, canonical: Callable[[str], str]
) -> list[HostEntry]:
    """Return the hosts and slots that the programs' --host options give. One host's entries add up."""
    entries: list[HostEntry] = []
    for program in programs:
        named = [HostEntry(name, slots) for name, slots in named_hosts(program.hosts).items()]
        if not profile.adds_slots_of_programs:
            # The last count stands. An earlier entry stays, with no slots, to keep the order of the hosts.
            named_again = {canonical(entry.name) for entry in named}
            for position, earlier in enumerate(entries):
                if canonical(earlier.name) in named_again:
                    entries[position] = earlier._replace(slots=0)
        entries += named
    return entries


def _file_entries(path: str, policy: Policy, profile: PlacementProfile) -> list[HostEntry]:
    """Read the hosts of a rankfile, where each line is a slot, or of the sequential mapper's file."""
    if policy.mapper is not Mapper.RANKFILE:
        return read_hostfile(path, profile.bad_hostfile_status)
    status = profile.bad_rankfile_status
    entries = [HostEntry(line.host, 1) for line in read_rankfile(path, status).values()]
    for name in (entry.name for entry in entries):
        if _is_relative(name, status):
            text = f"A relative host was specified, {name}, but {path} allocates the hosts. Use its name."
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
    if index is None:
        return name
    if index >= len(allocated):
        text = f"The relative host {name} is out of range: the job has {len(allocated)} host(s), from +n0."
        raise HelpError("relative-node-not-found", text, status)
    return allocated[index]
