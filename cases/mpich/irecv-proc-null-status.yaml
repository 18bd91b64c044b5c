# Such a receive got a shared request that is always complete, whose source and tag were never set (fix
# ba7f527a6).
title: The status of MPI_Irecv from MPI_PROC_NULL names rank 0
issue: https://github.com/pmodels/mpich/pull/6819
affected: {mpich: ">=4.0,<4.1.3"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  edge.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int nothing;
        MPI_Request request;
        MPI_Status status;
        MPI_Init(&argc, &argv);
        MPI_Irecv(&nothing, 1, MPI_INT, MPI_PROC_NULL, 5, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, &status);
        if (status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG)
            puts("MPI_PROC_NULL and MPI_ANY_TAG");
        else
            printf("source %d and tag %d\n", status.MPI_SOURCE, status.MPI_TAG);
        return MPI_Finalize();
    }

run: |
  mpicc edge.c -o edge
  mpiexec -n 1 ./edge

symptom:
  stdout: {lines: ["source 0 and tag 0"]}
expect:
  stdout: {lines: ["MPI_PROC_NULL and MPI_ANY_TAG"]}
