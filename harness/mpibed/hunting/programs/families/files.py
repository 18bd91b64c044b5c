"""Writes a file in one pattern, and reads it in another.

The element at each index of the file has the operand of that index, whoever writes it. Patterns count in
chunks, each of which every type of the trial can hold.
"""

from collections.abc import Callable

from mpibed.hunting.programs import datatypes
from mpibed.hunting.programs.choices import Illegal
from mpibed.hunting.programs.code import Argument, Out, Variable
from mpibed.hunting.programs.datatypes import Datatype
from mpibed.hunting.programs.families.forms import complete
from mpibed.hunting.programs.functions import CREATE, READ_AND_DELETE
from mpibed.hunting.programs.sizes import choose_units
from mpibed.hunting.programs.teams import Team, choose_team
from mpibed.hunting.programs.trial import Block, Trial

Runs = list[tuple[int, int]]  # each a first chunk and a count of chunks

_CHUNKS = 3  # of the file, for each member
_WAYS = ("at", "at_all", "", "all", "all_begin", "ordered", "i at", "i at_all", "i", "i all")
# Each takes a member and the team's size. Those that may write hold every chunk once.
_TO_WRITE: dict[str, Callable[[int, int], Runs]] = {
    "blocks": lambda member, size: [(member * _CHUNKS, _CHUNKS)],
    "blocks backwards": lambda member, size: [((size - 1 - member) * _CHUNKS, _CHUNKS)],
    "cyclic": lambda member, size: [(member + size * each, 1) for each in range(_CHUNKS)],
    "nested": lambda member, size: [(member, 1), (size * _CHUNKS - 2 - 2 * member, 2)],
    "one for all": lambda member, size: [(0, size * _CHUNKS)] if member == size - 1 else [],
}
_TO_READ = _TO_WRITE | {
    "overlapping": lambda member, size: [(member, size * _CHUNKS - 2 * member)],
    "with holes": lambda member, size: (
        [(1, 1), (size * _CHUNKS - 1, 1)] if member % 2 else [(0, size * _CHUNKS - 1)]
    ),
}


def write(trial: Trial) -> None:
    ways = [way for way in _WAYS if trial.has(_function("write", way))]
    writing = trial.one("operation", [_function("write", way).removeprefix("MPI_") for way in ways])
    reading = trial.one("reading", [_function("read", way).removeprefix("MPI_") for way in ways])
    team = choose_team(trial)
    element = datatypes.choose_element(trial, ("C integer", "floating point", "byte", "text"))
    unit = datatypes.predefined(element)
    first, other = datatypes.choose_pair(trial, unit)
    chunk = choose_units(trial, (first, other), len(team.ranks) * _CHUNKS)
    if not chunk:
        raise Illegal
    file = _File(trial, team, unit, chunk)
    file.access(f"MPI_{writing}", first, _TO_WRITE)
    trial.call("MPI_Barrier", team.comm, on=team.everyone)
    file.access(f"MPI_{reading}", other, _TO_READ)


def _function(verb: str, way: str) -> str:
    return f"MPI_File_{'i' * way.startswith('i')}{verb}_{way.removeprefix('i').strip()}".rstrip("_")


class _File:
    def __init__(self, trial: Trial, team: Team, unit: Datatype, chunk: int) -> None:
        self._trial, self._team, self._unit, self._chunk = trial, team, unit, chunk
        self._header = unit.extent * trial.one("header", (0, 3))

    def access(
        self, function: str, datatype: Datatype, patterns: dict[str, Callable[[int, int], Runs]]
    ) -> None:
        trial, team, on = self._trial, self._team, self._team.everyone
        verb, is_ordered = "write" if "write" in function else "read", function.endswith("ordered")
        pattern = patterns[trial.one(f"{verb}.pattern", ("blocks",) if is_ordered else tuple(patterns))]
        runs = [
            [(at * self._chunk, n * self._chunk) for at, n in pattern(each, len(team.ranks))]
            for each in team.members
        ]
        units = [sum(n for _, n in each) for each in runs]
        items = [datatype.items(each) for each in units]
        buffer = trial.buffer(f"{verb}_data", [datatype.span(each) for each in items])
        blocks = [
            (team.ranks[member], Block(buffer, 0, datatype.layout, n, sum(n for _, n in own[:index])), at)
            for member, own in enumerate(runs)
            for index, (at, n) in enumerate(own)
        ]
        for rank, block, at in blocks if verb == "write" else ():
            trial.fill({rank: (block, 0, at)})

        mode = CREATE if verb == "write" else READ_AND_DELETE
        file = trial.program.make(
            "file", "MPI_File", "MPI_File_open", team.comm, '"trial.dat"', mode, "MPI_INFO_NULL", on=on
        )
        has_view = any(len(each) > 1 for each in runs) or (not is_ordered and trial.flag(f"{verb}.view"))
        starts = [0 if has_view or is_ordered or not each else each[0][0] for each in runs]
        self._set_view(file, runs if has_view else None)
        self._transfer(function, file, (buffer, team.each(items.__getitem__), datatype.handle), starts)
        if verb == "read":
            for rank, block, at in blocks:
                trial.expect({rank: (block, [0], at)})
            ends = [start + count for start, count in zip(starts, units, strict=True)]
            self._check_places(file, None if "_at" in function or is_ordered else ends, has_view)
        trial.call("MPI_Barrier", team.comm, on=on)
        trial.call("MPI_File_close", Out(file), on=on)

    def _set_view(self, file: Variable, runs: list[Runs] | None) -> None:
        trial, team, etype = self._trial, self._team, self._unit.handle
        views = [datatypes.indexed(trial, each, etype) if each else etype for each in runs or []]
        filetype = team.each(views.__getitem__) if views else etype
        trial.call(
            "MPI_File_set_view",
            file,
            self._header,
            etype,
            filetype,
            '"native"',
            "MPI_INFO_NULL",
            on=team.everyone,
        )

    def _transfer(self, function: str, file: Variable, data: tuple[Argument, ...], starts: list[int]) -> None:
        trial, on, start = self._trial, self._team.everyone, self._team.each(starts.__getitem__)
        if "_at" in function:
            data = (start, *data)
        elif any(starts):
            trial.call("MPI_File_seek", file, start, "MPI_SEEK_SET", on=on)
        if function.startswith("MPI_File_i"):
            complete(trial, trial.program.make("request", "MPI_Request", function, file, *data, on=on), on)
        elif function.endswith("begin"):
            trial.call(function, file, *data, on=on)
            trial.call(function.replace("begin", "end"), file, data[0], "MPI_STATUS_IGNORE", on=on)
        else:
            trial.call(function, file, *data, "MPI_STATUS_IGNORE", on=on)

    def _check_places(self, file: Variable, ends: list[int] | None, has_view: bool) -> None:
        """Check the file's size and the individual file pointers, which stand at `ends` if they were used."""
        trial, team, on = self._trial, self._team, self._team.everyone
        units = len(team.ranks) * _CHUNKS * self._chunk

        def check(name: str, expected: Argument) -> None:
            found = trial.program.make(name, "MPI_Offset", f"MPI_File_get_{name}", file, on=on)
            trial.call("same", found, expected, on=on)

        check("size", self._header + units * self._unit.extent)
        if ends is None:
            return
        check("position", team.each(ends.__getitem__))
        whence = trial.one("seek", ("none", "MPI_SEEK_CUR", *["MPI_SEEK_END"] * (not has_view)))
        if whence != "none":
            trial.call("MPI_File_seek", file, 1, whence, on=on)
            check(
                "position", units + 1 if whence == "MPI_SEEK_END" else team.each(lambda each: ends[each] + 1)
            )
