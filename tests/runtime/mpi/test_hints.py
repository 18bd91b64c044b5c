"""What becomes of a communicator's info in each series, with the bug, and with its rejected fix."""

import json
from pathlib import Path

import pytest

PROGRAM = (Path(__file__).parent / "programs" / "hints.py").read_text()
PREFERENCE = "ompi_comm_coll_preference"
ASSERTION = "mpi_assert_no_any_source"
TARGETS = ["python@4.1", "python+comm-info-dropped", "python+comm-info-bare-copy", "python@5.0"]

# operation, key, value given: the value that Get_info shows on each of TARGETS
TABLE = {
    ("dup_with_info", PREFERENCE, "sm"): ["sm", None, "sm", None],
    ("split_type", PREFERENCE, "sm"): ["sm", None, "sm", None],
    ("idup_with_info", PREFERENCE, "sm"): ["sm", "sm", "sm", "sm"],
    ("split_type_reversed", PREFERENCE, "sm"): [None, None, None, None],
    ("split_type", "foo", "bar"): ["bar", None, "bar", None],
    ("dup_with_info", "foo", "bar"): ["bar", None, None, None],
    ("idup_with_info", "foo", "bar"): ["bar", None, None, None],
    ("set_info", "foo", "bar"): [None, None, None, None],
    ("dup_with_info", ASSERTION, "true"): ["true", "false", "true", "true"],
    ("set_info", ASSERTION, "true"): ["true", "false", "false", "true"],
    ("set_info", ASSERTION, "1"): ["1", "true", "true", "true"],
    ("dup_with_info+dup", ASSERTION, "true"): ["false", "false", "false", "false"],
}
HONOURS_PREFERENCE = [True, False, True, True]


def hints_after(mpi, inputs, target):
    """Give the hints after each input, and the run."""
    script = 'mpirun -n 2 --mca pml ob1 python -m mpi4py hints.py "$(cat inputs.json)"'
    run = mpi(script, {"hints.py": PROGRAM, "inputs.json": json.dumps(inputs)}, target=target)
    return json.loads(run.stdout), run


@pytest.mark.parametrize("target", TARGETS)
def test_what_get_info_shows_and_what_selection_sees(mpi, target):
    column = TARGETS.index(target)
    inputs = [{"operation": operation, "info": {key: value}} for operation, key, value in TABLE]
    results, run = hints_after(mpi, inputs, target)
    shown = {row: hints.get(row[1]) for row, hints in zip(TABLE, results, strict=True)}
    assert shown == {row: values[column] for row, values in TABLE.items()}
    honoured = [run.ranks[0]["comms"][label]["coll"]["reduce"] == "sm" for label in "123"]
    assert honoured == [HONOURS_PREFERENCE[column]] * 2 + [True]


@pytest.mark.parametrize(("target", "keys"), [("python@5.0.5", "1 0 1 0"), ("python@5.0.6", "1 1 1 2")])
def test_a_copied_key_survives_the_next_copy_unless_it_lost_its_mark(mpi, target, keys):
    program = """
from mpi4py import MPI
copy = MPI.Info.Create({"colour": "green"}).Dup()
counts = [len(copy), len(copy.Dup())]
copy.Get("colour")
print(*counts, len(copy.Dup()), len(MPI.COMM_WORLD.Get_info().Dup()))
"""
    assert mpi("mpirun -n 1 python prog.py", {"prog.py": program}, target=target).stdout == f"{keys}\n"
