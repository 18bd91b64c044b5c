# Only rank 0 could be given mpirun's standard input. Any other rank waits for it for ever.
title: --stdin 1 never delivers input
issue: https://github.com/open-mpi/ompi/issues/12777
affected: ">=5.0.0,<5.0.6"

timeout: 15

files:
  listen.c: |
    #include <mpi.h>
    #include <stdio.h>
    int main(int argc, char **argv)
    {
        int me; char word[64];
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &me);
        if (me == 1 && scanf("%63s", word) == 1)
            printf("rank 1 heard %s\n", word);
        MPI_Finalize();
        return 0;
    }

run: |
  mpicc listen.c -o listen
  echo apple | mpirun -n 2 --stdin 1 ./listen

symptom:
  hang: true
expect:
  stdout: {lines: ["rank 1 heard apple"]}
