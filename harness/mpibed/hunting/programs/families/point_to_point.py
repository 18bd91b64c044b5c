"""Messages from one member to another, in every mode, and shifts round a ring."""

from mpibed.hunting.programs import datatypes
from mpibed.hunting.programs.choices import Illegal
from mpibed.hunting.programs.code import Argument, Field, Out, Variable
from mpibed.hunting.programs.datatypes import Datatype
from mpibed.hunting.programs.families.forms import ROUND, complete, perhaps_free_types
from mpibed.hunting.programs.functions import nonblocking
from mpibed.hunting.programs.sizes import choose_units
from mpibed.hunting.programs.teams import Team, choose_member, choose_team
from mpibed.hunting.programs.trial import Trial

_MODES = ("Send", "Ssend", "Bsend", "Rsend")
_SHIFTS = ("Sendrecv", "Sendrecv_replace", "Isendrecv", "Isendrecv_replace")
_TAG = 5
_BSEND_SLACK = 4096  # far more than any MPI_BSEND_OVERHEAD


def write(trial: Trial) -> None:
    names = (*_MODES, *_MODES, *_SHIFTS, "Psend_init")
    operation = trial.one("operation", tuple(name for name in names if trial.has(f"MPI_{name}")))
    team = choose_team(trial, inter=operation in _MODES)
    unit = datatypes.choose_unit(trial)
    types = datatypes.choose_pair(trial, unit)
    units = choose_units(trial, types, len(team.ranks) if operation in _SHIFTS else 2)
    if operation in _SHIFTS:
        _shift(trial, team, f"MPI_{operation}", *types, units)
    elif operation == "Psend_init":
        _Pair(trial, team, *types).partitioned(units)
    else:
        _Pair(trial, team, *types).messages(f"MPI_{operation}", units, len(unit.elements) == 1)


class _Pair:
    def __init__(self, trial: Trial, team: Team, first: Datatype, other: Datatype) -> None:
        self._trial, self._team, self._first, self._other = trial, team, first, other
        source = choose_member(trial, "sender", team.members)
        target = choose_member(trial, "receiver", team.peers_of(source)[::-1])
        self._sender, self._receiver = team.ranks[source], team.ranks[target]
        self._sends, self._receives = 1 << self._sender, 1 << self._receiver
        self._source, self._target = team.rank_of(source), team.rank_of(target)

    def _buffers(self, sent: int, room: int) -> tuple[Variable, Variable]:
        trial = self._trial
        return trial.buffer("send", [self._first.span(sent)]), trial.buffer(
            "receive", [self._other.span(room)]
        )

    def _pointer(self, buffer: Variable, datatype: Datatype, items: int) -> tuple[Argument, int, Argument]:
        if self._trial.flag(f"{buffer.name}.bottom", 8):
            return "MPI_BOTTOM", items, datatypes.absolute(self._trial, datatype.handle, buffer)
        return buffer, items, datatype.handle

    def messages(self, function: str, units: int, has_simple_unit: bool) -> None:
        trial, comm, first, other = self._trial, self._team.comm, self._first, self._other
        form = trial.one("form", ("blocking", "nonblocking", "persistent"))
        # These need the receive to be there before the send.
        must_post = function == "MPI_Rsend" or self._sender == self._receiver
        way = trial.one(
            "receive",
            ("Irecv", "Recv_init") if must_post else ("Recv", "Irecv", "Recv_init", "Probe", "Mprobe"),
        )
        sent = first.items(units)
        room = other.items(units) + trial.one("spare room", (0, 0, 1))
        if trial.flag("short message", 6):  # it may end inside an item
            sent = max(sent - 1, 0)
        send, receive = self._buffers(sent, room)
        outgoing = (*self._pointer(send, first, sent), self._target, _TAG, comm)
        wanted = (
            "MPI_ANY_SOURCE" if trial.flag("any source", 4) else self._source,
            "MPI_ANY_TAG" if trial.flag("any tag", 4) else _TAG,
            comm,
        )
        incoming = self._pointer(receive, other, room)
        rounds = trial.one("rounds", (1, 2))
        attached = (
            self._attach(rounds * (sent * first.size + _BSEND_SLACK)) if function == "MPI_Bsend" else None
        )
        program, status = trial.program, trial.program.variable("status", "MPI_Status")
        sending, getting = (
            program.variable("sending", "MPI_Request"),
            program.variable("getting", "MPI_Request"),
        )
        if form == "persistent":
            trial.call(f"{function}_init", *outgoing, Out(sending), on=self._sends)
            program.free_later("MPI_Request_free", sending, self._sends)
        if way == "Recv_init":
            trial.call("MPI_Recv_init", *incoming, *wanted, Out(getting), on=self._receives)
            program.free_later("MPI_Request_free", getting, self._receives)
        for number in range(rounds):
            trial.fill({self._sender: (first.block(send, sent), self._sender, number * ROUND)})
            if way in ("Irecv", "Recv_init"):
                self._start("MPI_Recv", way == "Recv_init", (*incoming, *wanted), getting, self._receives)
            if function == "MPI_Rsend":
                trial.call("MPI_Barrier", comm, on=self._team.everyone)
            if form == "blocking":
                trial.call(function, *outgoing, on=self._sends)
            else:
                self._start(function, form == "persistent", outgoing, sending, self._sends)
                complete(trial, sending, self._sends)
            self._receive(way, incoming, wanted, getting, status)
            arrived = other.block(receive, room)._replace(elements=sent * len(first.elements))
            trial.expect({self._receiver: (arrived, [self._sender], number * ROUND)})
            self._check_status(status, arrived.elements, has_simple_unit)
        if attached:
            self._detach(*attached)

    def _start(
        self, function: str, persistent: bool, arguments: tuple[Argument, ...], request: Variable, on: int
    ) -> None:
        if persistent:
            self._trial.call("MPI_Start", Out(request), on=on)
        else:
            self._trial.call(nonblocking(function), *arguments, Out(request), on=on)

    def _receive(
        self,
        way: str,
        data: tuple[Argument, ...],
        wanted: tuple[Argument, ...],
        request: Variable,
        status: Variable,
    ) -> None:
        trial, on = self._trial, self._receives
        if way == "Mprobe":
            message = trial.program.variable("message", "MPI_Message")
            trial.call("MPI_Mprobe", *wanted, Out(message), Out(status), on=on)
            trial.call("MPI_Mrecv", *data, Out(message), Out(status), on=on)
        elif way == "Probe":
            trial.call("MPI_Probe", *wanted, Out(status), on=on)
            trial.call("MPI_Recv", *data, *wanted, "MPI_STATUS_IGNORE", on=on)
        elif way == "Recv":
            trial.call("MPI_Recv", *data, *wanted, Out(status), on=on)
        else:
            complete(trial, request, on, Out(status))

    def _check_status(self, status: Variable, elements: int, has_simple_unit: bool) -> None:
        trial, other, on = self._trial, self._other, self._receives
        trial.call("same", Field(status, "MPI_SOURCE"), self._source, on=on)
        trial.call("same", Field(status, "MPI_TAG"), _TAG, on=on)
        items, rest = divmod(elements, len(other.elements))
        count = trial.program.make("count", "int", "MPI_Get_count", Out(status), other.handle, on=on)
        trial.call("same", count, "MPI_UNDEFINED" if rest else items, on=on)
        if has_simple_unit:  # whether a pair or a complex number is one element or two is not settled
            count = trial.program.make(
                "elements", "int", "MPI_Get_elements", Out(status), other.handle, on=on
            )
            trial.call("same", count, elements, on=on)

    def _attach(self, size: int) -> tuple[Variable, int]:
        space = self._trial.buffer("space", [(0, size)])
        self._trial.call("MPI_Buffer_attach", space, size, on=self._sends)
        return space, size

    def _detach(self, space: Variable, size: int) -> None:
        trial = self._trial
        trial.program.free("MPI_Request_free")
        results = trial.program.variable("detached", "void *"), trial.program.variable("detached_size", "int")
        trial.call("MPI_Buffer_detach", *map(Out, results), on=self._sends)
        trial.ignore({self._sender: datatypes.BYTES.block(space, size)})

    def partitioned(self, units: int) -> None:
        trial, program, first, other = self._trial, self._trial.program, self._first, self._other
        parts = trial.one("partitions", (1, 2, 4))
        pieces = trial.one("partitions received", (parts, 1))
        sent, room = first.items(units * parts), other.items(units * parts)
        send, receive = self._buffers(sent, room)
        rest = (_TAG, self._team.comm, "MPI_INFO_NULL")
        outgoing = (send, parts, sent // parts, first.handle, self._target, *rest)
        incoming = (receive, pieces, room // pieces, other.handle, self._source, *rest)
        requests = {
            program.make("sending", "MPI_Request", "MPI_Psend_init", *outgoing, on=self._sends): self._sends,
            program.make(
                "getting", "MPI_Request", "MPI_Precv_init", *incoming, on=self._receives
            ): self._receives,
        }
        for number in range(trial.one("rounds", (1, 2))):
            trial.fill({self._sender: (first.block(send, sent), self._sender, number * ROUND)})
            for request, on in requests.items():
                trial.call("MPI_Start", Out(request), on=on)
            for part in reversed(range(parts)):
                trial.call("MPI_Pready", part, next(iter(requests)), on=self._sends)
            for request, on in requests.items():
                complete(trial, request, on)
            trial.expect({self._receiver: (other.block(receive, room), [self._sender], number * ROUND)})
        for request, on in requests.items():
            program.free_later("MPI_Request_free", request, on)


def _shift(trial: Trial, team: Team, function: str, first: Datatype, other: Datatype, units: int) -> None:
    size, is_open, replaces = len(team.ranks), trial.flag("open ends", 3), "replace" in function
    if replaces and first is not other:
        raise Illegal

    def neighbour(member: int, step: int) -> Argument:
        return "MPI_PROC_NULL" if is_open and not 0 <= member + step < size else (member + step) % size

    sent, got = first.items(units), other.items(units)
    send = trial.buffer("send", [first.span(sent)])
    receive = send if replaces else trial.buffer("receive", [other.span(got)])
    trial.fill({rank: (first.block(send, sent), rank, 0) for rank in team.ranks})
    target, source = (
        team.each(lambda member: neighbour(member, 1)),
        team.each(lambda member: neighbour(member, -1)),
    )
    incoming = () if replaces else (receive, got, other.handle)
    arguments = (send, sent, first.handle, target, _TAG, *incoming, source, _TAG, team.comm)
    if function.startswith("MPI_I"):
        request = trial.program.make("request", "MPI_Request", function, *arguments, on=team.everyone)
        perhaps_free_types(trial)
        complete(trial, request, team.everyone)
    else:
        trial.call(function, *arguments, "MPI_STATUS_IGNORE", on=team.everyone)
    for member in team.members[is_open:]:
        trial.expect({team.ranks[member]: (other.block(receive, got), [team.ranks[member - 1]], 0)})
