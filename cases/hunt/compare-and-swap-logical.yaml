# Found by mpibed hunt.
# The standard lists the logical types among those that it takes.
title: MPI_Compare_and_swap refuses MPI_LOGICAL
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

    static void succeed(int error)
    {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        if (error) {
            MPI_Error_string(error, text, &length);
            fprintf(stderr, "wrong: the call failed: %s\n", text);
            exit(1);
        }
    }

    int main(int argc, char **argv)
    {
        int rank;
        char *data, *result, *memory, *compared;
        MPI_Win win;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

        data = buffer(0, 4);
        result = buffer(0, 4);
        memory = buffer(0, 4);
        MPI_Win_create(memory, 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
        compared = buffer(0, 4);
        MPI_Win_fence(0, win);
        succeed(MPI_Compare_and_swap(data, compared, result, MPI_LOGICAL, 0, 0, win));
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
  stderr:
    contains: 'wrong: the call failed'
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
