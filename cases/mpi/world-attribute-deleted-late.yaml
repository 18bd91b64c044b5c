# The attributes of MPI_COMM_WORLD were deleted once MPI counted as finalized, so a callback could not call
# it. Now they are left (fix 6a581ad7f).
title: MPI_Finalize aborts when an attribute's delete function calls MPI
issue: https://github.com/open-mpi/ompi/issues/12035
affected: ">=5.0.0,<5.0.1"
requires:
  release: {openmpi: ">=3.1.2", mpich: ">=3.2"}  # 3.1.0 aborts too, and often loses the message

files:
  late.c: |
    #include <mpi.h>
    #include <stdio.h>

    static int forget(MPI_Comm comm, int keyval, void *value, void *state)
    {
        int rank;
        return MPI_Comm_rank(comm, &rank);
    }

    int main(int argc, char **argv)
    {
        int keyval;
        MPI_Init(&argc, &argv);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, NULL);
        MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, NULL);
        MPI_Finalize();
        puts("finalized");
        return 0;
    }

run: |
  mpicc late.c -o late
  mpirun -n 1 ./late

symptom:
  exit: nonzero
  stderr: {contains: ["An error occurred in MPI_Comm_rank", "on a NULL communicator"]}
expect:
  stdout: {lines: ["finalized"]}
