# pml/ob1 copied the whole status. Only calls that fill several statuses may change MPI_ERROR (fix da13d4c6e).
title: MPI_Probe overwrites the MPI_ERROR field of its status
issue: https://github.com/open-mpi/ompi/pull/9191
affected: "<4.1.2"
requires:
  release: {openmpi: ">=3.1"}  # MPICH does the same, in its builds with ch4

files:
  probe.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int sent = 7, received;
        MPI_Request request;
        MPI_Status status;
        MPI_Init(&argc, &argv);
        MPI_Isend(&sent, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, &request);
        status.MPI_ERROR = 1234;
        MPI_Probe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        printf("tag %d, MPI_ERROR %d\n", status.MPI_TAG, status.MPI_ERROR);
        MPI_Recv(&received, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return MPI_Finalize();
    }

run: |
  mpicc probe.c -o probe
  mpirun -n 1 ./probe

symptom:
  stdout: {lines: ["tag 5, MPI_ERROR 0"]}
expect:
  stdout: {lines: ["tag 5, MPI_ERROR 1234"]}
