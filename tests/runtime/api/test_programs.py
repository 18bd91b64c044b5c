"""Runs each program of `programs/` as one job. They assert for themselves."""

import pytest

from tests.runtime.api.sources import program_files


@pytest.mark.parametrize(
    ("name", "hosts", "ranks", "series"),
    [
        ("point_to_point", "n1:2,n2", 3, "5.0"),
        ("collectives", "n1:2,n2", 3, "5.0"),
        ("collectives", "n1:4", 4, "4.1"),
        ("communicators", "n1:2,n2", 3, "5.0"),
        ("datatypes", "n1", 1, "5.0"),
        ("arguments", "n1", 1, "5.0"),
        ("windows", "n1:2", 2, "5.0"),
        ("utilities", "n1:2,n2", 3, "5.0"),
    ],
)
def test_program(mpi, name, hosts, ranks, series):
    files = program_files(__file__, f"{name}.py")
    run = mpi(f"mpirun --host {hosts} python {name}.py", files, {"nodes": 2}, f"python@{series}")
    checks = files[f"{name}.py"].count("\ndef check_")
    assert sorted(run.stdout.splitlines()) == [f"rank {rank} passed {checks}" for rank in range(ranks)]
