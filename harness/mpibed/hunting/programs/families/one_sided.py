"""One epoch on a window, with every kind of window and of synchronization."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mpibed.hunting.programs import datatypes
from mpibed.hunting.programs.code import Argument, At, Out, Variable
from mpibed.hunting.programs.elements import BY_NAME, NO_OP, REDUCTIONS, REPLACE, operands
from mpibed.hunting.programs.families.forms import complete, perhaps_free_types
from mpibed.hunting.programs.sizes import choose_units
from mpibed.hunting.programs.teams import Team, choose_member, choose_team, subgroup
from mpibed.hunting.programs.trial import Trial, covering

_OPERATIONS = ("Put", "Get", "Accumulate", "Get_accumulate", "Fetch_and_op", "Compare_and_swap")
_SWAPPABLE = ("C integer", "other integer", "logical", "byte")
_WINDOW = 100  # the origin of the operands that a window starts with


def write(trial: Trial) -> None:
    name = trial.one("operation", _OPERATIONS)
    kind = trial.one("window", ("create", "allocate", "dynamic", "shared"))
    team = choose_team(trial, kind="one node" if kind == "shared" else None)
    target = choose_member(trial, "target", team.members[::-1])
    operation = REPLACE
    if "ccumulate" in name or name == "Fetch_and_op":
        operation = BY_NAME[
            trial.one("op", [each.name for each in (*REDUCTIONS, REPLACE, *[NO_OP] * (name != "Accumulate"))])
        ]
    is_commutative = name == "Get" or (name == "Accumulate" and operation is not REPLACE)
    origins: Sequence[int] = team.members
    if not (is_commutative and trial.flag("every origin")):
        origins = [choose_member(trial, "origin", team.members)]

    in_pairs = False
    if name in ("Put", "Get"):
        unit = datatypes.choose_unit(trial)
    else:
        element = datatypes.choose_element(
            trial, _SWAPPABLE if name == "Compare_and_swap" else operation.groups
        )
        trial.program.operands = operands(operation, element, len(origins) + 1)
        unit, in_pairs = datatypes.predefined(element), len(element.elements) == 2
    is_single = name in ("Fetch_and_op", "Compare_and_swap")
    local, remote = (unit, unit) if is_single else datatypes.choose_pair(trial, unit)
    units = 1 if is_single else choose_units(trial, (local, remote), len(origins))
    own, there = local.items(units), remote.items(units)

    data, result = (trial.buffer(each, [local.span(own)]) for each in ("data", "result"))
    ranks = [team.ranks[each] for each in origins]
    if name != "Get":
        trial.fill({rank: (local.block(data, own), rank, 0) for rank in ranks})
    window = _Window(trial, team, kind, target, covering([remote.span(there)]))
    in_window = remote.block(window.memory, there, window.offset)
    with window.local_access(is_first=True):
        trial.fill({team.ranks[target]: (in_window, _WINDOW, 0)})

    place, mine = (target, window.displacement), (own, local.handle)
    arguments: tuple[Argument, ...]
    if name == "Compare_and_swap":
        compared = trial.buffer("compared", [local.span(1)])
        trial.fill({ranks[0]: (local.block(compared, 1), _WINDOW, 0)})
        arguments = (data, compared, result, local.handle, *place)
    elif name == "Fetch_and_op":
        arguments = (data, result, local.handle, *place, operation.name)
    else:
        buffers = {"Get": (result, *mine), "Get_accumulate": (data, *mine, result, *mine)}.get(
            name, (data, *mine)
        )
        arguments = (*buffers, *place, there, remote.handle, *[operation.name] * ("ccumulate" in name))
    with window.epoch(origins):
        on = team.only(origins)
        if window.is_passive and not is_single and trial.flag("with a request"):
            request = trial.program.make(
                "request", "MPI_Request", f"MPI_R{name.lower()}", *arguments, window.handle, on=on
            )
            complete(trial, request, on)
        else:
            trial.call(f"MPI_{name}", *arguments, window.handle, on=on)
        perhaps_free_types(trial)

    if name not in ("Put", "Accumulate"):
        trial.expect({rank: (local.block(result, own), [_WINDOW], 0) for rank in ranks})
    with window.local_access(is_first=False):
        writers = ranks if name != "Get" else []
        trial.expect({team.ranks[target]: (in_window, [_WINDOW, *writers], 0)}, operation, in_pairs=in_pairs)
    window.free()


class _Window:
    def __init__(self, trial: Trial, team: Team, kind: str, target: int, span: tuple[int, int]) -> None:
        """`span` has the bytes that the target's type touches, around its displacement."""
        self._trial, self._team, self._kind, self._target = trial, team, kind, target
        self._sync = trial.one("synchronization", ("fence", "lock", "lock_all", "post and start"))
        self.is_passive = "lock" in self._sync
        self.offset = 16 * trial.one("offset", (0, 1, 7)) - span[0]
        self._size = self.offset + span[1]
        self._owners = [target] if trial.flag("others empty", 3) else team.members
        unit = 1 if kind == "dynamic" else trial.one("displacement unit", (1, 4, 16))
        self.displacement: Argument = self.offset // unit
        self.memory, self.handle = self._create(unit)

    def _create(self, unit: int) -> tuple[Variable, Variable]:
        trial, team, program, on = self._trial, self._team, self._trial.program, self._team.everyone
        size = team.each(lambda member: self._size if member in self._owners else 0)
        where = ("MPI_INFO_NULL", team.comm)
        if self._kind in ("allocate", "shared"):
            memory = program.variable("memory", "char *")
            function = "MPI_Win_allocate" if self._kind == "allocate" else "MPI_Win_allocate_shared"
            # Whole units of 16 keep each member's part aligned.
            size = team.each(lambda member: -(-self._size // 16) * 16 if member in self._owners else 0)
            handle = program.make("win", "MPI_Win", function, size, unit, *where, Out(memory), on=on)
        else:
            memory = trial.buffer("memory", [(0, self._size)])
            create = (
                ("MPI_Win_create", memory, size, unit)
                if self._kind == "create"
                else ("MPI_Win_create_dynamic",)
            )
            handle = program.make("win", "MPI_Win", create[0], *create[1:], *where, on=on)
        trial.call("MPI_Win_set_errhandler", handle, "MPI_ERRORS_RETURN", on=on)
        if self._kind == "dynamic":
            trial.call("MPI_Win_attach", handle, memory, self._size + 1, on=team.only(self._owners))
            address = program.make("address", "MPI_Aint", "MPI_Get_address", memory, on=on)
            trial.call("MPI_Bcast", Out(address), 1, "MPI_AINT", self._target, team.comm, on=on)
            self.displacement = At(address, self.offset)
        return memory, handle

    @contextmanager
    def local_access(self, *, is_first: bool) -> Iterator[None]:
        """The target's own loads and stores. With passive synchronization they need a lock, as others' do."""
        trial, team = self._trial, self._team
        on, is_allocated = team.only([self._target]), self._kind in ("allocate", "shared")
        if self.is_passive:
            trial.call("MPI_Barrier", team.comm, on=team.everyone * (not is_first))
            trial.call("MPI_Win_lock", "MPI_LOCK_EXCLUSIVE", self._target, 0, self.handle, on=on)
        trial.call("adopt", Out(self.memory), self._size, on=on * (is_allocated and is_first))
        yield
        trial.call("verify", Out(self.memory), on=on * (is_allocated and not is_first))
        if self.is_passive:
            trial.call("MPI_Win_unlock", self._target, self.handle, on=on)
            trial.call("MPI_Barrier", team.comm, on=team.everyone * is_first)

    @contextmanager
    def epoch(self, origins: Sequence[int]) -> Iterator[None]:
        trial, team, win, target = self._trial, self._team, self.handle, self._target
        on = team.only(origins)
        if self._sync == "fence":
            trial.call("MPI_Win_fence", 0, win, on=team.everyone)
            yield
            trial.call("MPI_Win_fence", "MPI_MODE_NOSUCCEED", win, on=team.everyone)
        elif self._sync == "post and start":
            exposing, accessing = team.only([target]), on
            posted, started = subgroup(trial, team, origins), subgroup(trial, team, [target])
            if trial.flag("empty groups"):
                exposing = accessing = team.everyone
            sources = team.each(lambda member: posted if member == target else "MPI_GROUP_EMPTY")
            targets = team.each(lambda member: started if member in origins else "MPI_GROUP_EMPTY")
            trial.call("MPI_Win_post", sources, 0, win, on=exposing)
            trial.call("MPI_Win_start", targets, 0, win, on=accessing)
            yield
            trial.call("MPI_Win_complete", win, on=accessing)
            trial.call("MPI_Win_wait", win, on=exposing)
        else:
            if self._sync == "lock":
                trial.call(
                    "MPI_Win_lock",
                    trial.one("lock", ("MPI_LOCK_EXCLUSIVE", "MPI_LOCK_SHARED")),
                    target,
                    0,
                    win,
                    on=on,
                )
            else:
                trial.call("MPI_Win_lock_all", 0, win, on=on)
            yield
            trial.call("MPI_Win_flush", target, win, on=on * trial.flag("flush"))
            trial.call(
                *(("MPI_Win_unlock", target) if self._sync == "lock" else ("MPI_Win_unlock_all",)), win, on=on
            )

    def free(self) -> None:
        if self._kind == "dynamic":
            self._trial.call("MPI_Win_detach", self.handle, self.memory, on=self._team.only(self._owners))
        self._trial.call("MPI_Win_free", Out(self.handle), on=self._team.everyone)
