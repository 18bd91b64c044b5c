# The query of a window that is not shared with anyone had no case for MPI_PROC_NULL (fix 516c68260).
title: MPI_Win_shared_query finds no memory in a window of one rank
issue: https://github.com/pmodels/mpich/pull/6996
affected: {mpich: ">=4.2.0,<4.2.2"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  query.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int unit;
        char *own, *found;
        MPI_Aint size;
        MPI_Win window;
        MPI_Init(&argc, &argv);
        MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
        MPI_Win_shared_query(window, MPI_PROC_NULL, &size, &unit, &found);
        printf("%d bytes at %s\n", (int)size, found == own ? "the window's base" : found ? "another address" : "null");
        MPI_Win_free(&window);
        return MPI_Finalize();
    }

run: |
  mpicc query.c -o query
  mpiexec -n 1 ./query

symptom:
  stdout: {lines: ["0 bytes at null"]}
expect:
  stdout: {lines: ["64 bytes at the window's base"]}
