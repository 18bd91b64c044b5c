# Found by mpibed hunt.
# Any rank of a group may be the root.
title: MPI_Ibcast on an intercommunicator delivers nothing from a root other than rank 0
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

    /* A number from 0 to 100. */
    static long value(long origin, long i)
    {
        return (long)((unsigned)((i + 1) * 2654435761u + origin * 2246822519u) / 1024 % 101);
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Comm half, comm;
        char *data;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        MPI_Comm_split(MPI_COMM_WORLD, rank == 0 || rank == 2 ? 0 : 1, 0, &half);
        MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 0 || rank == 2 ? 1 : 0, 77, &comm);
        data = buffer(0, 4);
        if (rank == 3)
            for (long i = 0; i < 1; i++) ((int *)(data))[i] = value(rank, i);
        MPI_Ibcast(data, 1, MPI_INT, rank == 1 ? MPI_PROC_NULL : rank == 3 ? MPI_ROOT : 1, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == 0) {
            /* It must be value(3, 0). */
            if (*(int *)(data) != 19)
                fprintf(stderr, "wrong: element 0 is %g, not 19\n", (double)*(int *)(data));
        }

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:4 -n 4 --bind-to none ./trial
symptom:
  stderr:
    contains: 'wrong: '
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
