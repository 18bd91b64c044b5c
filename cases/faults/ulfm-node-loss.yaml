# --with-ft ulfm covers the death of a rank. When a whole node goes, mpirun loses its daemon and ends the job.
# 5.0.10 even exits with 0.
title: A job under ULFM does not survive the loss of a node
issue: https://github.com/open-mpi/ompi/issues/12227
affected: ">=5.0.0"
requires:
  target: real
  release: ">=5.0.0"
  network: true

cluster:
  nodes: [vm1, vm2, vm3]

files:
  survive.c: |
    #include <mpi.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      int rank, size;
      MPI_Init(&argc, &argv);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      MPI_Comm_size(MPI_COMM_WORLD, &size);
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
      MPI_Barrier(MPI_COMM_WORLD);
      if (rank == size - 1) {
        puts("all are up");
        pause();
      }
      int error = MPI_Barrier(MPI_COMM_WORLD);
      sleep(3); /* long enough for mpirun to end the job, if it is going to */
      printf("rank %d survived, and the barrier %s\n", rank, error ? "failed" : "passed");
      MPI_Finalize();
    }

run: |
  mpicc survive.c -o survive
  fault kill vm3 --when "all are up"
  mpirun --with-ft ulfm --host vm1,vm2,vm3 -n 3 ./survive

symptom:
  output: {contains: lost communication, lacks: survived}
expect:
  stdout:
    contains: ["rank 0 survived, and the barrier failed", "rank 1 survived, and the barrier failed"]
