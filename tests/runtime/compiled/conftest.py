import textwrap

import pytest

C_PROGRAM = """\
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
{before}
int main(int argc, char **argv)
{{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
{body}
    MPI_Finalize();
    return 0;
}}
"""


@pytest.fixture
def c_job(mpi):
    """Build `p` from statements of C, which stand between MPI_Init and MPI_Finalize, and run a script."""

    def run(body, script="mpirun -n 2 ./p", before="", flags="", **options):
        source = C_PROGRAM.format(before=before, body=textwrap.dedent(body))
        return mpi(f"mpicc p.c -o p {flags}\n{script}", files={"p.c": source}, **options)

    return run
