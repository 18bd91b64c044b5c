"""What one process can do with datatypes: ask for their bounds, pack, and reduce."""

from mpibed.hunting.programs import datatypes
from mpibed.hunting.programs.choices import Illegal
from mpibed.hunting.programs.code import Argument, Out
from mpibed.hunting.programs.families.reductions import choose_reduction
from mpibed.hunting.programs.sizes import choose_units
from mpibed.hunting.programs.trial import Trial

_ON = 1  # rank 0 alone
_PACKING_SLACK = 64
# Some precisions and ranges, with the size of the smallest IEEE type that has both.
_REALS = {"6, 37": 4, "6, 1": 4, "7, 1": 8, "6, 38": 8, "15, 307": 8}


def write(trial: Trial) -> None:
    writers = {
        "Type_get_extent": _bounds,
        "Pack": _pack,
        "Pack_external": _pack_external,
        "Reduce_local": _reduce_local,
        "Type_create_f90_real": _fortran_real,
    }
    writers[trial.one("operation", (*writers, "Pack", "Pack", "Type_get_extent"))](trial)


def _same(trial: Trial, name: str, ctype: str, expected: int, function: str, *arguments: Argument) -> None:
    trial.call("same", trial.program.make(name, ctype, function, *arguments, on=_ON), expected, on=_ON)


def _bounds(trial: Trial) -> None:
    unit = datatypes.choose_unit(trial)
    if trial.flag("odd extent", 4):
        unit = datatypes.with_odd_extent(trial, unit)
    datatype = datatypes.choose_type(trial, "first", unit)
    _same(trial, "size", "int", datatype.size, "MPI_Type_size", datatype.handle)
    low, high = datatype.true_bounds
    bounds = {"": (datatype.lb, datatype.extent), "true_": (low, high - low)}
    for true, expected in bounds.items():
        found = [trial.program.variable(true + name, "MPI_Aint") for name in ("lb", "extent")]
        trial.call(f"MPI_Type_get_{true}extent", datatype.handle, *map(Out, found), on=_ON)
        for variable, value in zip(found, expected, strict=True):
            trial.call("same", variable, value, on=_ON)


def _pack(trial: Trial) -> None:
    unit = datatypes.choose_unit(trial)
    if trial.flag("overlapping", 8):
        _pack_overlapping(trial, unit)
    else:
        _round_trip(trial, unit, external=None)


def _pack_overlapping(trial: Trial, unit: datatypes.Datatype) -> None:
    """A type that only sends may name a place twice. This one is a window that slides along an array."""
    stride = trial.one("stride", (2, 1, 4))
    step, width, windows = (
        trial.one("step", (stride, 1)),
        trial.one("width", (2, 3)),
        trial.one("windows", (2, 3)),
    )
    sliding = datatypes.sliding(trial, unit, width, stride, step, windows)
    taken = [window * step + each * stride for window in range(windows) for each in range(width)]
    room, length = len(taken) * unit.size + _PACKING_SLACK, max(taken) + 1
    send, packed = trial.buffer("send", [unit.span(length)]), trial.buffer("packed", [(0, room)])
    receive = trial.buffer("receive", [unit.span(len(taken))])
    trial.fill({0: (unit.block(send, length), 0, 0)})
    end, place = (trial.program.variable(name, "int") for name in ("end", "place"))
    trial.call("MPI_Pack", send, 1, sliding, packed, room, Out(end), "MPI_COMM_WORLD", on=_ON)
    trial.call(
        "MPI_Unpack", packed, end, Out(place), receive, len(taken), unit.handle, "MPI_COMM_WORLD", on=_ON
    )
    for index, source in enumerate(taken):
        trial.expect({0: (unit.block(receive, 1, index * unit.extent), [0], source * len(unit.elements))})
    trial.ignore({0: datatypes.BYTES.block(packed, room)})


def _pack_external(trial: Trial) -> None:
    element = datatypes.choose_element(trial)
    if not element.external or element.group == "pair":  # the standard's table has no pairs
        raise Illegal
    _round_trip(trial, datatypes.predefined(element), element.external)


def _round_trip(trial: Trial, unit: datatypes.Datatype, external: int | None) -> None:
    """Pack with one type, and unpack with another. `external` is the size of a unit in external32."""
    first, other = datatypes.choose_pair(trial, unit)
    units = choose_units(trial, (first, other))
    sent, got = first.items(units), other.items(units)
    room = units * unit.size + _PACKING_SLACK
    send, packed = trial.buffer("send", [first.span(sent)]), trial.buffer("packed", [(0, room)])
    receive = trial.buffer("receive", [other.span(got)])
    trial.fill({0: (first.block(send, sent), 0, 0)})
    # The driver starts each variable at 0.
    end, place = (
        trial.program.variable(name, "MPI_Aint" if external else "int") for name in ("end", "place")
    )
    if external:
        # The answer may be more than is needed, so only a crash or an error counts here.
        trial.program.make(
            "size", "MPI_Aint", "MPI_Pack_external_size", '"external32"', sent, first.handle, on=_ON
        )
        trial.call(
            "MPI_Pack_external", '"external32"', send, sent, first.handle, packed, room, Out(end), on=_ON
        )
        trial.call("same", end, units * external, on=_ON)
        trial.call(
            "MPI_Unpack_external",
            '"external32"',
            packed,
            room,
            Out(place),
            receive,
            got,
            other.handle,
            on=_ON,
        )
    else:
        trial.call("MPI_Pack", send, sent, first.handle, packed, room, Out(end), "MPI_COMM_WORLD", on=_ON)
        trial.call(
            "MPI_Unpack", packed, end, Out(place), receive, got, other.handle, "MPI_COMM_WORLD", on=_ON
        )
    trial.expect({0: (other.block(receive, got), [0], 0)})
    trial.ignore({0: datatypes.BYTES.block(packed, room)})


def _reduce_local(trial: Trial) -> None:
    operation, op, datatype, in_pairs = choose_reduction(trial, 2)
    items = datatype.items(choose_units(trial, [datatype]))
    buffers = [trial.buffer(name, [datatype.span(items)]) for name in ("in", "inout")]
    for origin, buffer in enumerate(buffers):
        trial.fill({0: (datatype.block(buffer, items), origin, 0)})
    trial.call("MPI_Reduce_local", *buffers, items, datatype.handle, op, on=_ON)
    trial.expect({0: (datatype.block(buffers[1], items), [0, 1], 0)}, operation, in_pairs=in_pairs)


def _fortran_real(trial: Trial) -> None:
    if "MPI_REAL" not in trial.abilities.elements:
        raise Illegal
    wanted, is_complex = trial.one("precision and range", tuple(_REALS)), trial.flag("complex")
    function = "MPI_Type_create_f90_complex" if is_complex else "MPI_Type_create_f90_real"
    real = trial.program.make("type", "MPI_Datatype", function, *map(int, wanted.split(",")), on=_ON)
    _same(trial, "size", "int", _REALS[wanted] * (1 + is_complex), "MPI_Type_size", real)
