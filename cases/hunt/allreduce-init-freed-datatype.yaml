# Found by mpibed hunt.
# Communication that uses a freed datatype must complete normally.
title: A persistent allreduce crashes if its datatype is freed while it runs
affected: '>=5.0.0'
requires:
  release: '>=5.0'
  target: real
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

    static void combine(void *in, void *inout, int *count, MPI_Datatype *type)
    {
        for (long i = 0; i < *count * 2; i++) {
            long a = ((int *)((char *)in))[i], x = ((int *)((char *)inout))[i];
            a = a / 11 * (x / 11) % 11 * 11 + (a % 11 * (x / 11) + x) % 11;
            ((int *)((char *)inout))[i] = a;
        }
    }

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Datatype type;
        MPI_Op op;
        char *send, *receive;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);

        MPI_Type_contiguous(2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Op_create(combine, 0, &op);
        send = buffer(0, 8);
        receive = buffer(0, 8);
        MPI_Allreduce_init(send, receive, 1, type, op, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Type_free(&type);
        MPI_Wait(&request, MPI_STATUS_IGNORE);

        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g -fsanitize=address trial.c -o trial
  export ASAN_OPTIONS=detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:verify_asan_link_order=0
  mpiexec -host n1:3 -n 3 --bind-to none ./trial
symptom:
  signal: SIGSEGV
  frames:
    contains: [MPI_Wait]
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
