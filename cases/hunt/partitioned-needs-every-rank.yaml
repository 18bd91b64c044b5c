# Found by mpibed hunt.
# Partitioned communication is between two ranks, and no call of it is collective.
title: A partitioned send hangs if a third rank takes no part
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

    int main(int argc, char **argv)
    {
        int rank;
        char *send, *receive;
        MPI_Request sending, getting;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        send = buffer(0, 4);
        receive = buffer(0, 4);
        if (rank == 0)
            MPI_Psend_init(send, 1, 1, MPI_INT, 2, 5, MPI_COMM_WORLD, MPI_INFO_NULL, &sending);
        if (rank == 2)
            MPI_Precv_init(receive, 1, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, MPI_INFO_NULL, &getting);
        if (rank == 0)
            MPI_Start(&sending);
        if (rank == 2)
            MPI_Start(&getting);
        if (rank == 0) {
            MPI_Pready(0, sending);
            MPI_Wait(&sending, MPI_STATUS_IGNORE);
        }
        if (rank == 2)
            MPI_Wait(&getting, MPI_STATUS_IGNORE);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:3 -n 3 --bind-to none ./trial
timeout: 15.0
symptom:
  hang: true
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
