# Found by mpibed hunt.
# Three items of an empty datatype match no items of MPI_INT.
title: MPI_Scatter of an empty datatype spoils the next one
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
        MPI_Datatype type;
        char *send1, *receive1, *send2, *receive2;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

        MPI_Type_contiguous(0, MPI_INT, &type);
        MPI_Type_commit(&type);
        send1 = buffer(0, 0);
        receive1 = buffer(0, 4);
        MPI_Scatter(send1, 3, type, receive1, 0, MPI_INT, 0, MPI_COMM_WORLD);
        send2 = buffer(0, 16);
        receive2 = buffer(0, 4);
        succeed(MPI_Scatter(send2, 1, MPI_INT, receive2, 1, MPI_INT, 0, MPI_COMM_WORLD));

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:4 -n 4 --bind-to none ./trial
symptom:
  stderr:
    contains: 'wrong: the call failed'
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
