# Found by mpibed hunt.
# With a count of 0 neither buffer is used, and MPI_Reduce takes the same arguments.
title: MPI_Reduce_init of no items rejects null buffers
affected: '>=5.0.0'
requires:
  release: '>=5.0'
files:
  trial.c: |
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>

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
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

        succeed(MPI_Reduce_init(NULL, NULL, 0, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);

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
