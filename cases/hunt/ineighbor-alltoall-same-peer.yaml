# Found by mpibed hunt.
# Since MPI 4.0, what is sent downwards arrives from above, also if both neighbours are one rank.
title: MPI_Ineighbor_alltoall swaps the directions on a short periodic axis
affected: '>=5.0.0'
requires:
  release: '>=5.0'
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

    /* A number from 0 to 100. */
    static long value(long origin, long i)
    {
        return (long)((unsigned)((i + 1) * 2654435761u + origin * 2246822519u) / 1024 % 101);
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Comm comm;
        char *send, *receive;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        int sizes[] = {1};
        int periodic[] = {1};
        MPI_Cart_create(MPI_COMM_WORLD, 1, sizes, periodic, 0, &comm);
        send = buffer(0, 8);
        receive = buffer(0, 8);
        for (long i = 0; i < 1; i++) ((int *)(send))[i] = value(rank, i);
        for (long i = 0; i < 1; i++) ((int *)(send + 4))[i] = value(rank, i + 1000);
        MPI_Ineighbor_alltoall(send, 1, MPI_INT, receive, 1, MPI_INT, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        /* It must be value(0, 1000). */
        if (*(int *)(receive) != 97)
            fprintf(stderr, "wrong: element 0 is %g, not 97\n", (double)*(int *)(receive));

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
