# Found by mpibed hunt.
# MPI_Offset is a signed integer, and MPI_MAX takes it.
title: MPI_MAX takes a negative MPI_OFFSET for a large one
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

    /* A number from -100 to 100. */
    static long value(long origin, long i)
    {
        return (long)((unsigned)((i + 1) * 2654435761u + origin * 2246822519u) / 1024 % 201) - 100;
    }

    int main(int argc, char **argv)
    {
        int rank;
        char *data, *memory;
        MPI_Win win;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        data = buffer(0, 8);
        for (long i = 0; i < 1; i++) ((long *)(data))[i] = value(rank, i);
        memory = buffer(0, 8);
        MPI_Win_create(memory, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        for (long i = 0; i < 1; i++) ((long *)(memory))[i] = value(100, i);
        MPI_Win_fence(0, win);
        MPI_Accumulate(data, 1, MPI_OFFSET, 0, 0, 1, MPI_OFFSET, MPI_MAX, win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        /* It must be the result for value(100, 0), value(0, 0). */
        if (*(long *)(memory) != 26)
            fprintf(stderr, "wrong: element 0 is %g, not 26\n", (double)*(long *)(memory));
        MPI_Win_free(&win);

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
