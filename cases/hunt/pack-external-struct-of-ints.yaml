# Found by mpibed hunt.
# It takes any committed datatype.
title: MPI_Pack_external crashes on a struct of a derived and a predefined type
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

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Datatype type1, type2, type3, type4;
        char *send, *packed, *receive;
        MPI_Aint end = 0, place = 0;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        MPI_Type_contiguous(2, MPI_INT, &type1);
        int lengths[] = {1, 2};
        MPI_Aint places[] = {4, 12};
        MPI_Datatype types[] = {type1, MPI_INT};
        MPI_Type_create_struct(2, lengths, places, types, &type2);
        MPI_Type_vector(2, 1, 48, type2, &type3);
        MPI_Type_create_resized(type3, 4, 16, &type4);
        MPI_Type_commit(&type4);
        send = buffer(0, 788);
        packed = buffer(0, 96);
        receive = buffer(0, 788);
        MPI_Pack_external("external32", send, 1, type4, packed, 96, &end);
        MPI_Unpack_external("external32", packed, 96, &place, receive, 1, type4);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g trial.c -o trial
  mpiexec -host n1:1 -n 1 --bind-to none ./trial
symptom:
  signal: SIGSEGV
  frames:
    contains: [MPI_Pack_external]
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
