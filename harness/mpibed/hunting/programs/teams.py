"""Communicators, and who is in them. A member is an index into `Team.ranks`."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from mpibed.hunting.programs.choices import Illegal
from mpibed.hunting.programs.code import Argument, Variable, ints
from mpibed.hunting.programs.trial import Trial

_WORLD = "MPI_COMM_WORLD"
_INTRA = ("world",) * 8 + ("dup", "reversed", "without rank 0", "by group", "one node", "self", "merged")
_TAG = 77

# For each member, its neighbours in the order of the blocks; None stands for MPI_PROC_NULL.
Neighbours = list[list[int | None]]


class Team:
    def __init__(self, trial: Trial, comm: Argument, ranks: Sequence[int], first_group: int = 0) -> None:
        """`ranks` are those in the world. Of an intercommunicator, the `first_group` comes first."""
        self._program = trial.program
        self.comm = comm
        self.ranks = ranks
        self.members = range(len(ranks))
        self.first_group = first_group
        self.everyone = self.only(self.members)

    def only(self, members: Iterable[int]) -> int:
        return reduce(lambda bits, member: bits | 1 << self.ranks[member], members, 0)

    def each(self, value: Callable[[int], Argument], members: Iterable[int] | None = None) -> Argument:
        members = self.members if members is None else members
        return self._program.per_rank({self.ranks[member]: value(member) for member in members})

    def group_of(self, member: int) -> range:
        split = self.first_group
        return self.members[:split] if member < split else self.members[split:]

    def peers_of(self, member: int) -> range:
        """Return the members that its calls name: all, or those of the remote group."""
        split = self.first_group
        return self.members[:split] if split and member >= split else self.members[split:]

    def rank_of(self, member: int) -> int:
        return member - self.group_of(member).start

    def root_argument(self, root: int) -> Argument:
        def seen_by(member: int) -> Argument:
            if root in self.peers_of(member):
                return self.rank_of(root)
            return "MPI_ROOT" if member == root else "MPI_PROC_NULL"

        return self.each(seen_by)


def choose_member(trial: Trial, name: str, members: Sequence[int]) -> int:
    places = {"first": 0, "last": -1, "second": 1, "third": 2}
    return members[places[trial.one(name, tuple(places))] % len(members)]


def choose_team(trial: Trial, *, inter: bool = False, kind: str | None = None) -> Team:
    kind = kind or trial.one("communicator", _INTRA + ("inter",) * 3 * inter)
    world = range(trial.ranks)
    if kind in ("world", "self"):
        return Team(trial, _WORLD, world) if kind == "world" else Team(trial, "MPI_COMM_SELF", [0])
    if kind in ("inter", "merged"):
        return _intercommunicator(trial, merged=kind == "merged")
    everyone = Team(trial, _WORLD, world)
    if kind == "dup":
        return _made(trial, world, "MPI_Comm_dup", _WORLD)
    if kind == "reversed":
        return _made(trial, world[::-1], "MPI_Comm_split", _WORLD, 0, everyone.each(lambda rank: -rank))
    if kind == "one node":
        orders = {"rising": [*world], "falling": [*world[::-1]], "rank 0 last": [*world[1:], 0]}
        order = orders[trial.one("keys", tuple(orders))]
        near = [rank for rank in order if trial.nodes[rank] == trial.nodes[0]]
        arguments = (_WORLD, "MPI_COMM_TYPE_SHARED", everyone.each(order.index), "MPI_INFO_NULL")
        return _made(trial, near, "MPI_Comm_split_type", *arguments, owners=everyone.everyone)
    if trial.ranks == 1:
        raise Illegal
    if kind == "without rank 0":
        colours = everyone.each(lambda rank: 0 if rank else "MPI_UNDEFINED")
        return _made(trial, world[1:], "MPI_Comm_split", _WORLD, colours, 0)
    chosen = [*world[1::2], 0]
    return _made(trial, chosen, "MPI_Comm_create", _WORLD, subgroup(trial, everyone, chosen))


def subgroup(trial: Trial, team: Team, members: Sequence[int]) -> Variable:
    program, on = trial.program, team.everyone
    whole = program.make("group", "MPI_Group", "MPI_Comm_group", team.comm, on=on)
    part = program.make(
        "group", "MPI_Group", "MPI_Group_incl", whole, len(members), ints("members", members), on=on
    )
    program.free_later("MPI_Group_free", whole, on)
    program.free_later("MPI_Group_free", part, on)
    return part


def _made(
    trial: Trial,
    ranks: Sequence[int],
    function: str,
    *arguments: Argument,
    callers: int = -1,
    owners: int = 0,
    first_group: int = 0,
) -> Team:
    """Make a communicator, and check each member's rank in it. `owners` get one, if not the members alone."""
    program = trial.program
    comm = program.make("comm", "MPI_Comm", function, *arguments, on=callers)
    team = Team(trial, comm, ranks, first_group)
    program.free_later("MPI_Comm_free", comm, owners or team.everyone)
    rank = program.make("new_rank", "int", "MPI_Comm_rank", comm, on=team.everyone)
    trial.call("same", rank, team.each(team.rank_of), on=team.everyone)
    return team


def _intercommunicator(trial: Trial, *, merged: bool) -> Team:
    if trial.ranks == 1:
        raise Illegal
    world = Team(trial, _WORLD, range(trial.ranks))
    groups = {"one and the rest": world.members[:1], "even and odd": world.members[::2]}
    first = groups[trial.one("groups", tuple(groups))]
    second = [rank for rank in world.members if rank not in first]
    is_second = world.each(lambda rank: int(rank in second))
    half = trial.program.make("half", "MPI_Comm", "MPI_Comm_split", _WORLD, is_second, 0)
    trial.program.free_later("MPI_Comm_free", half)
    leader = world.each(lambda rank: second[0] if rank in first else 0)
    arguments = (half, 0, _WORLD, leader, _TAG)
    team = _made(trial, [*first, *second], "MPI_Intercomm_create", *arguments, first_group=len(first))
    return _made(trial, team.ranks, "MPI_Intercomm_merge", team.comm, is_second) if merged else team


def choose_topology(trial: Trial) -> tuple[Team, Neighbours, list[list[tuple[int, int] | None]]]:
    """Return a team, each member's targets, and the sender and its block for each block that it gets."""
    base = choose_team(trial)
    kind = trial.one("topology", ("line", "grid", "graph", "adjacent", "distributed"))
    if kind in ("line", "grid"):
        return _cartesian(trial, base, kind == "grid")
    size = len(base.ranks)
    shapes = {
        "ring": [(each, (each + 1) % size) for each in base.members],
        "star": [(0, each) for each in base.members[1:]],
        "pair": [(0, size - 1)],
        "twice round": [(each, (each + 1) % size) for each in base.members] * 2,
    }
    # MPI_Dist_graph_create gives neighbours in any order, so there each member has one at most.
    edges = shapes[trial.one("edges", ("ring", "pair") if kind == "distributed" else tuple(shapes))]
    if kind == "graph":  # its edges must go both ways
        edges = sorted({*edges, *((target, source) for source, target in edges)})
    targets = [[target for source, target in edges if source == each] for each in base.members]
    blocks = [
        (source, target, sum(each[0] == source for each in edges[:at]))
        for at, (source, target) in enumerate(edges)
    ]
    sources = [
        [(source, block) for source, target, block in blocks if target == each] for each in base.members
    ]
    team = _graph(trial, base, kind, targets, [[source for source, _ in each] for each in sources])
    return team, [list(each) for each in targets], [list(each) for each in sources]


def _graph(trial: Trial, base: Team, kind: str, targets: list[list[int]], sources: list[list[int]]) -> Team:
    def side(name: str, lists: list[list[int]]) -> tuple[Argument, Argument]:
        return base.each(lambda member: len(lists[member])), base.each(
            lambda member: ints(name, lists[member])
        )

    arguments: tuple[Argument, ...]
    if kind == "graph":
        ends = [sum(map(len, targets[: member + 1])) for member in base.members]
        function, edges = "MPI_Graph_create", ints("edges", (target for each in targets for target in each))
        arguments = (len(targets), ints("ends", ends), edges)
    elif kind == "adjacent":
        function = "MPI_Dist_graph_create_adjacent"
        arguments = (
            *side("sources", sources),
            "MPI_UNWEIGHTED",
            *side("targets", targets),
            "MPI_UNWEIGHTED",
            "MPI_INFO_NULL",
        )
    else:
        function, own = "MPI_Dist_graph_create", base.each(lambda member: ints("own", [member]))
        degrees = base.each(lambda member: ints("degrees", [len(targets[member])]))
        arguments = (1, own, degrees, side("targets", targets)[1], "MPI_UNWEIGHTED", "MPI_INFO_NULL")
    return _made(trial, base.ranks, function, base.comm, *arguments, 0, callers=base.everyone)


def _cartesian(
    trial: Trial, base: Team, is_grid: bool
) -> tuple[Team, Neighbours, list[list[tuple[int, int] | None]]]:
    size = len(base.ranks)
    rows = 2 if size % 2 == 0 else 1
    sizes, strides = ([rows, size // rows], [size // rows, 1]) if is_grid else ([size], [1])
    periodic = [int(trial.flag(f"{axis}.periodic")) for axis in range(len(sizes))]

    def neighbour(member: int, axis: int, step: int) -> int | None:
        place = member // strides[axis] % sizes[axis]
        if not periodic[axis] and not 0 <= place + step < sizes[axis]:
            return None
        return member + ((place + step) % sizes[axis] - place) * strides[axis]

    targets = [
        [neighbour(each, axis, step) for axis in range(len(sizes)) for step in (-1, 1)]
        for each in base.members
    ]
    # What a member gets from below is what that neighbour sent upwards, also where both neighbours are one.
    sources = [
        [None if peer is None else (peer, block ^ 1) for block, peer in enumerate(each)] for each in targets
    ]
    arguments = (base.comm, len(sizes), ints("sizes", sizes), ints("periodic", periodic), 0)
    return _made(trial, base.ranks, "MPI_Cart_create", *arguments, callers=base.everyone), targets, sources
