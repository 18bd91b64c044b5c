# The bindings passed MPI_PROC_NULL on to the pml as if it were a rank (fix cb5bcc80f).
title: A partitioned send to MPI_PROC_NULL crashes
issue: https://github.com/open-mpi/ompi/pull/14155
affected: ">=5.0.0,<5.0.11"
requires:
  release: ">=5.0"

files:
  edge.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int data[2] = {0};
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Psend_init(data, 2, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Pready_range(0, 1, request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        puts("sent");
        MPI_Request_free(&request);
        return MPI_Finalize();
    }

run: |
  mpicc edge.c -o edge
  mpirun -n 1 ./edge

symptom:
  signal: SIGSEGV
  stderr: {contains: MPI_Psend_init}
expect:
  stdout: {lines: ["sent"]}
