# The binomial algorithm counted down what the root had left to send, and set that count only when the request
# was made (fix eb91f81cc).
title: A persistent scatter delivers nothing in its second round
issue: https://github.com/pmodels/mpich/pull/7550
affected: {mpich: ">=4.0,<4.3.2"}
requires:
  target: real
  release: {mpich: ">=4.0"}

files:
  scatter.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, blocks[2], mine;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Scatter_init(blocks, 1, MPI_INT, &mine, 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        for (int round = 1; round <= 2; round++) {
            blocks[0] = blocks[1] = round;
            mine = -1;
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            if (rank == 1)
                printf("round %d brought %d\n", round, mine);
        }
        MPI_Request_free(&request);
        return MPI_Finalize();
    }

run: |
  mpicc scatter.c -o scatter
  mpiexec -n 2 ./scatter

symptom:
  stdout: {lines: ["round 1 brought 1", "round 2 brought -1"]}
expect:
  stdout: {lines: ["round 1 brought 1", "round 2 brought 2"]}
