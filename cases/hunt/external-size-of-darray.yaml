# Found by mpibed hunt.
# It takes any committed datatype.
title: MPI_Pack_external_size crashes on a cyclic darray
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
        char *send, *packed, *receive;
        MPI_Aint size, end = 0, place = 0;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        int sizes[] = {2, 5};
        int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
        int blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
        int grid[] = {2, 3};
        MPI_Type_create_darray(6, 2, 2, sizes, ways, blocks, grid, MPI_ORDER_C, MPI_INT, &type);
        MPI_Type_commit(&type);
        send = buffer(0, 20);
        packed = buffer(0, 68);
        receive = buffer(0, 20);
        MPI_Pack_external_size("external32", 1, type, &size);
        MPI_Pack_external("external32", send, 1, type, packed, 68, &end);
        MPI_Unpack_external("external32", packed, 68, &place, receive, 1, type);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:1 -n 1 --bind-to none ./trial
symptom:
  signal: SIGILL
  frames:
    contains: [MPI_Pack_external_size]
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
