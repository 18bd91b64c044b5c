# Found by mpibed hunt.
# The stride is one and a half items, and keeps the alignment of the parts.
title: MPI_Pack loses data of an hvector of complex numbers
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

    /* Where the datatype puts element i. */
    static long place1(long i)
    {
        return i / 4 * 20 + (long[]){0, 4, 12, 16}[i % 4];
    }

    int main(int argc, char **argv)
    {
        int rank, end = 0, place = 0;
        MPI_Datatype type;
        char *send, *packed, *receive;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        MPI_Type_create_hvector(2, 1, 12, MPI_CXX_FLOAT_COMPLEX, &type);
        MPI_Type_commit(&type);
        send = buffer(0, 20);
        packed = buffer(0, 80);
        receive = buffer(0, 20);
        for (long i = 0; i < 4; i++) *(float *)(send + place1(i)) = value(rank, i);
        MPI_Pack(send, 1, type, packed, 80, &end, MPI_COMM_WORLD);
        MPI_Unpack(packed, end, &place, receive, 1, type, MPI_COMM_WORLD);
        /* It must be value(0, 3). */
        if (*(float *)(receive + 16) != 75)
            fprintf(stderr, "wrong: element 3 is %g, not 75\n", (double)*(float *)(receive + 16));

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
