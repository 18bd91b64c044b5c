# When its send completed, the schedule released a reference to the datatype that it did not hold (fix
# 9d0016bc5).
title: MPI_Isendrecv with a derived datatype crashes
issue: https://github.com/pmodels/mpich/pull/7106
affected: {mpich: ">=4.0,<4.2.3"}
requires:
  target: real
  release: {mpich: ">=4.0"}

files:
  swap.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, received = -1;
        MPI_Datatype one;
        MPI_Request request;
        setbuf(stdout, NULL);
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Type_contiguous(1, MPI_INT, &one);
        MPI_Type_commit(&one);
        for (int round = 1; round <= 2; round++) {
            MPI_Isendrecv(&rank, 1, one, 1 - rank, 0, &received, 1, one, 1 - rank, 0, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            printf("round %d: rank %d got %d\n", round, rank, received);
        }
        MPI_Type_free(&one);
        return MPI_Finalize();
    }

run: |
  mpicc swap.c -o swap
  mpiexec -n 2 ./swap

symptom:
  signal: SIGSEGV
  stdout: {contains: round 1, lacks: round 2}
expect:
  stdout:
    lines: ["round 1: rank 0 got 1", "round 1: rank 1 got 0", "round 2: rank 0 got 1", "round 2: rank 1 got 0"]
