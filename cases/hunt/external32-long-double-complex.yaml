# Found by mpibed hunt.
# Small whole numbers must survive packing and unpacking.
title: MPI_Pack_external spoils a vector of long double complex numbers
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
        return i / 4 * 96 + (long[]){0, 16, 64, 80}[i % 4];
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Datatype type;
        char *send, *packed, *receive;
        MPI_Aint end = 0, place = 0;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        MPI_Type_vector(2, 1, 2, MPI_CXX_LONG_DOUBLE_COMPLEX, &type);
        MPI_Type_commit(&type);
        send = buffer(0, 96);
        packed = buffer(0, 128);
        receive = buffer(0, 96);
        for (long i = 0; i < 4; i++) *(long double *)(send + place1(i)) = value(rank, i);
        MPI_Pack_external("external32", send, 1, type, packed, 128, &end);
        MPI_Unpack_external("external32", packed, 128, &place, receive, 1, type);
        /* It must be value(0, 1). */
        if (*(long double *)(receive + 16) != 37)
            fprintf(stderr, "wrong: element 1 is %g, not 37\n", (double)*(long double *)(receive + 16));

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
