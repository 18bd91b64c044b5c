# Found by mpibed hunt.
# The operation is associative, so the order of the ranks settles the result.
title: MPI_Reduce_scatter_block is wrong with a resized datatype and an operation that does not commute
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

    /* A number from 11 to 120. */
    static long value(long origin, long i)
    {
        return (long)((unsigned)((i + 1) * 2654435761u + origin * 2246822519u) / 1024 % 110) + 11;
    }

    /* Where the datatype puts element i. */
    static long place1(long i)
    {
        return i / 1 * 8 + (long[]){0}[i % 1];
    }

    static void combine(void *in, void *inout, int *count, MPI_Datatype *type)
    {
        for (long i = 0; i < *count * 1; i++) {
            long a = *(int *)((char *)in + place1(i)), x = *(int *)((char *)inout + place1(i));
            a = a / 11 * (x / 11) % 11 * 11 + (a % 11 * (x / 11) + x) % 11;
            *(int *)((char *)inout + place1(i)) = a;
        }
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Datatype type;
        MPI_Op op;
        char *send, *receive;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        MPI_Type_create_resized(MPI_INT, 0, 8, &type);
        MPI_Type_commit(&type);
        MPI_Op_create(combine, 0, &op);
        send = buffer(0, 12);
        receive = buffer(0, 12);
        for (long i = 0; i < 2; i++) *(int *)(send + place1(i)) = value(rank, i);
        MPI_Reduce_scatter_block(send, receive, 1, type, op, MPI_COMM_WORLD);
        if (rank == 1) {
            /* It must be the result for value(0, 1), value(1, 1). */
            if (*(int *)(receive) != 102)
                fprintf(stderr, "wrong: element 0 is %g, not 102\n", (double)*(int *)(receive));
        }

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
