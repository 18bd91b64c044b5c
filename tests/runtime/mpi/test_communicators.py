"""Every way to create a communicator."""

import json

import pytest

from tests.runtime.api.sources import program_files


@pytest.mark.parametrize("series", ["4.1", "5.0"])
def test_creation(mpi, series):
    script = "mpirun --host n1:3,n2:2 python -m mpi4py creation.py"
    run = mpi(script, program_files(__file__, "creation.py"), {"nodes": 2}, f"python@{series}")
    assert run.stdout == "ok\n" * 5


def split_types(mpi, options):
    script = f"mpirun {options} python -m mpi4py split_types.py"
    return json.loads(mpi(script, program_files(__file__, "split_types.py"), {"nodes": 2}).stdout)


def test_split_types_follow_the_binding(mpi):
    # Real 5.0.10 gives the same.
    assert split_types(mpi, "--host n1:4,n2:2 --map-by package --bind-to core") == {
        "shared": [0, 1, 2, 3],
        "reversed": [3, 2, 1, 0],
        "without 1": [0, 2, 3],
        "nobody": None,
        "OMPI_COMM_TYPE_SOCKET": [0, 1],
        "mpi_shared_memory": [0, 1, 2, 3],
        "NUMANode": [0, 1],
        "socket": [0, 1],
        "core": [0],
        "teapot": None,
        "unguided": [0, 1, 2, 3],
        "found": "cu",
    }


def test_unbound_ranks_share_only_the_node(mpi):
    found = split_types(mpi, "-n 3 --bind-to none")
    assert [found[name] for name in ("shared", "socket", "unguided", "found")] == [
        [0, 1, 2],
        [0],
        [0],
        "numanode",
    ]
