# Found by mpibed hunt.
# One origin makes one access between two fences.
title: MPI_Accumulate with MPI_LOR on a contiguous type gives a wrong result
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

    /* A number from 0 to 1. */
    static long value(long origin, long i)
    {
        return (long)((unsigned)((i + 1) * 2654435761u + origin * 2246822519u) / 1024 % 2);
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Datatype type;
        char *data, *memory;
        MPI_Win win;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        MPI_Type_contiguous(3, MPI_INT, &type);
        MPI_Type_commit(&type);
        data = buffer(0, 12);
        if (rank == 0)
            for (long i = 0; i < 3; i++) ((int *)(data))[i] = value(rank, i);
        memory = buffer(0, 12);
        MPI_Win_create(memory, 12, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        if (rank == 1)
            for (long i = 0; i < 3; i++) ((int *)(memory))[i] = value(100, i);
        MPI_Win_fence(0, win);
        if (rank == 0)
            MPI_Accumulate(data, 1, type, 1, 0, 1, type, MPI_LOR, win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        if (rank == 1) {
            /* It must be the result for value(100, 2), value(0, 2). */
            if (*(int *)(memory + 8) != 1)
                fprintf(stderr, "wrong: element 2 is %g, not 1\n", (double)*(int *)(memory + 8));
        }
        MPI_Win_free(&win);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:2 -n 2 --bind-to none ./trial
symptom:
  stderr:
    contains: 'wrong: '
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
