# The algorithm took the size of a block from the datatype of the wrong peer (fix bc0a4984f6).
title: MPI_Ialltoallw in place loses data when the peers' datatypes differ in size
issue: https://github.com/pmodels/mpich/issues/6404
affected: {mpich: ">=3.4,<4.1.1"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  swap.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, counts[2] = {1, 1}, offsets[2] = {0, 0}, data[2];
        MPI_Datatype types[2];
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        /* Each rank swaps two items with the other, and none with itself. */
        for (int peer = 0; peer < 2; peer++) {
            MPI_Type_contiguous(peer == rank ? 0 : 2, MPI_INT, &types[peer]);
            MPI_Type_commit(&types[peer]);
            data[peer] = 10 * (rank + 1) + peer;
        }
        MPI_Ialltoallw(MPI_IN_PLACE, NULL, NULL, NULL, data, counts, offsets, types, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        printf("rank %d has %d %d\n", rank, data[0], data[1]);
        MPI_Type_free(&types[0]);
        MPI_Type_free(&types[1]);
        return MPI_Finalize();
    }

run: |
  mpicc swap.c -o swap
  mpiexec -n 2 ./swap

symptom:
  stdout: {lines: ["rank 0 has 10 11", "rank 1 has 10 11"]}
expect:
  stdout: {lines: ["rank 0 has 20 21", "rank 1 has 10 11"]}
