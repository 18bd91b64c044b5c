# The survivors learn of the death and go on, but never return from MPI_Finalize. With both ranks on one
# node the same program ends well.
title: Under ULFM, MPI_Finalize hangs after a rank on another node has died
issue: https://github.com/open-mpi/ompi/issues/11404
affected: ">=5.0.0"
requires:
  target: real
  release: ">=5.0.0"
  network: true

cluster:
  nodes: 2

files:
  survive.c: |
    #include <mpi.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      int rank;
      MPI_Init(&argc, &argv);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
      MPI_Barrier(MPI_COMM_WORLD);
      if (rank == 1) {
        puts("all are up");
        pause();
      }
      if (MPI_Barrier(MPI_COMM_WORLD)) puts("rank 0 saw the failure");
      MPI_Finalize();
      puts("rank 0 finalized");
    }

run: |
  mpicc survive.c -o survive
  fault kill rank:1 --when "all are up"
  mpirun --with-ft ulfm --host n1,n2 -n 2 ./survive
timeout: 12

symptom:
  hang: true
  stdout: {lines: [all are up, rank 0 saw the failure]}
expect:
  stdout: {lines: [all are up, rank 0 saw the failure, rank 0 finalized]}
