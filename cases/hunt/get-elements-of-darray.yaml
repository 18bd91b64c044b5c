# Found by mpibed hunt.
# One whole item arrives, and it has one element.
title: MPI_Get_elements gives MPI_UNDEFINED for a cyclic darray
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
        int rank, count, elements;
        MPI_Datatype type;
        char *send, *receive;
        MPI_Request getting;
        MPI_Status status;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        int sizes[] = {3};
        int ways[] = {MPI_DISTRIBUTE_CYCLIC};
        int blocks[] = {2};
        int grid[] = {2};
        MPI_Type_create_darray(2, 1, 1, sizes, ways, blocks, grid, MPI_ORDER_C, MPI_INT, &type);
        MPI_Type_commit(&type);
        send = buffer(0, 12);
        receive = buffer(0, 12);
        MPI_Irecv(receive, 1, type, 0, 5, MPI_COMM_WORLD, &getting);
        MPI_Send(send, 1, type, 0, 5, MPI_COMM_WORLD);
        MPI_Wait(&getting, &status);
        MPI_Get_count(&status, type, &count);
        MPI_Get_elements(&status, type, &elements);
        if (elements != 1)
            fprintf(stderr, "wrong: elements is %ld, not 1\n", (long)elements);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:1 -n 1 --bind-to none ./trial
symptom:
  stderr:
    contains: 'wrong: '
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
