"""Makes a collective call in its blocking, nonblocking or persistent form."""

from collections.abc import Callable, Sequence

from mpibed.hunting.programs.code import Argument, Out, Variable
from mpibed.hunting.programs.functions import nonblocking
from mpibed.hunting.programs.teams import Team
from mpibed.hunting.programs.trial import Trial

# The operands of each round start this much further on, so that the last round's do not pass for them.
ROUND = 500


def choose_form(trial: Trial, function: str) -> str:
    return trial.one("form", ("blocking", "nonblocking", *["persistent"] * trial.has(f"{function}_init")))


def issue(
    trial: Trial,
    team: Team,
    form: str,
    function: str,
    arguments: Sequence[Argument],
    prepare: Callable[[int], None],
    verify: Callable[[int], None],
) -> None:
    """`prepare` and `verify` get the index of a round's first operand."""
    program, on = trial.program, team.everyone
    rounds = trial.one("rounds", (1, 2, 2) if form == "persistent" else (1, 1, 1, 2))
    if form != "blocking":
        request = program.variable("request", "MPI_Request")
    if form == "persistent":
        trial.call(f"{function}_init", *arguments, team.comm, "MPI_INFO_NULL", Out(request), on=on)
        program.free_later("MPI_Request_free", request, on)
    for number in range(rounds):
        prepare(number * ROUND)
        if form == "blocking":
            trial.call(function, *arguments, team.comm, on=on)
        else:
            if form == "persistent":
                trial.call("MPI_Start", Out(request), on=on)
            else:
                trial.call(nonblocking(function), *arguments, team.comm, Out(request), on=on)
            if number == rounds - 1:
                perhaps_free_types(trial)
            complete(trial, request, on)
        verify(number * ROUND)


def perhaps_free_types(trial: Trial) -> None:
    """An operation that is under way must complete although its datatypes are freed."""
    if trial.flag("types freed early", 4):
        trial.program.free("MPI_Type_free")


def complete(trial: Trial, request: Variable, on: int, status: Argument = "MPI_STATUS_IGNORE") -> None:
    trial.call("poll_until_done" if trial.flag("polling", 4) else "MPI_Wait", Out(request), status, on=on)
