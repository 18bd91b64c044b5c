# Each rank copied its part when the request was made, and not at each start (fix 2aa5996915).
title: A persistent gather sends what the buffers held at MPI_Gather_init
issue: https://github.com/pmodels/mpich/commit/2aa5996915
affected: {mpich: ">=4.0,<4.2.3"}
requires:
  target: real
  release: {mpich: ">=4.0"}

files:
  gather.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, mine = -1, all[2] = {0};
        MPI_Request request;
        MPI_Status status;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Gather_init(&mine, 1, MPI_INT, all, 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        mine = 10 + rank;
        MPI_Start(&request);
        MPI_Wait(&request, &status);
        if (rank == 0)
            printf("gathered %d %d\n", all[0], all[1]);
        MPI_Request_free(&request);
        return MPI_Finalize();
    }

run: |
  mpicc gather.c -o gather
  mpiexec -n 2 ./gather

symptom:
  stdout: {lines: ["gathered -1 -1"]}
expect:
  stdout: {lines: ["gathered 10 11"]}
