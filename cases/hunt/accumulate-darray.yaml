# Found by mpibed hunt.
# All the elements of the datatype are of one predefined type, as accumulation requires.
title: MPI_Accumulate crashes on a cyclic darray
affected:
  mpich: '>=5.0.0'
requires:
  release:
    mpich: '>=5.0'
files:
  trial.c: |
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>

    /* The bytes from low to high may be used. */
    static char *buffer(long low, long high)
    {
        return (char *)memset(malloc(high - low + 128), 0xa5, high - low + 128) + 64 - low;
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Datatype type;
        char *data, *memory;
        MPI_Win win;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        int sizes[] = {3};
        int ways[] = {MPI_DISTRIBUTE_CYCLIC};
        int blocks[] = {2};
        int grid[] = {2};
        MPI_Type_create_darray(2, 1, 1, sizes, ways, blocks, grid, MPI_ORDER_C, MPI_INT, &type);
        MPI_Type_commit(&type);
        data = buffer(0, 12);
        memory = buffer(0, 12);
        MPI_Win_create(memory, 12, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        MPI_Win_fence(0, win);
        MPI_Accumulate(data, 1, type, 0, 0, 1, type, MPI_SUM, win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        MPI_Win_free(&win);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:1 -n 1 --bind-to none ./trial
symptom:
  signal: SIGSEGV
  frames:
    contains: [MPI_Win_fence]
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
