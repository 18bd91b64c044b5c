# Found by mpibed hunt.
# The program does nothing but start and end.
title: MPI_Init reads past the end of a UCX address
affected:
  mpich: '>=5.0.0'
requires:
  release:
    mpich: '>=5.0'
  target: real
files:
  trial.c: |
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>

    int main(int argc, char **argv)
    {
        int rank;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);


        MPI_Finalize();
        if (rank == 0)
            puts("done");
    }
run: |
  mpicc -g -fsanitize=address trial.c -o trial
  export ASAN_OPTIONS=detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:verify_asan_link_order=0
  mpiexec -host n1:2 -n 2 --bind-to none ./trial
symptom:
  frames:
    contains: [MPI_Init]
  stderr:
    contains: 'AddressSanitizer: heap-buffer-overflow'
expect:
  stdout:
    contains: done
  stderr:
    lacks: 'wrong: '
