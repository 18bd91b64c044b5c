# MPI_Ssend_init made an ordinary send, with a flag that persistent requests do not read (fix baa1c05c8).
title: A persistent synchronous send completes before it is matched
issue: https://github.com/pmodels/mpich/pull/6635
affected: {mpich: ">=4.1,<4.1.3"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  ssend.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, value = 7, done = 0;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (rank == 0) {
            MPI_Ssend_init(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
            MPI_Start(&request);
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            printf("before the receive: %s\n", done ? "complete" : "pending");
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            MPI_Request_free(&request);
        } else {
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        return MPI_Finalize();
    }

run: |
  mpicc ssend.c -o ssend
  mpiexec -n 2 ./ssend

symptom:
  stdout: {lines: ["before the receive: complete"]}
expect:
  stdout: {lines: ["before the receive: pending"]}
