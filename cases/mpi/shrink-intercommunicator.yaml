# The agreement on a context id had no implementation for an intercommunicator that is being shrunk (fix
# b257654a0).
title: MPIX_Comm_shrink refuses an intercommunicator
issue: https://github.com/open-mpi/ompi/pull/12487
affected: ">=5.0.0,<5.0.4"
requires:
  release: ">=5.0"

files:
  shrink.c: |
    #include <mpi.h>
    #include <mpi-ext.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, others;
        MPI_Comm inter, shrunk;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &inter);
        MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
        int code = MPIX_Comm_shrink(inter, &shrunk);
        if (code == MPI_SUCCESS) {
            MPI_Comm_remote_size(shrunk, &others);
            printf("rank %d sees %d other\n", rank, others);
            MPI_Comm_free(&shrunk);
        } else if (code == MPI_ERR_UNSUPPORTED_OPERATION) {
            printf("rank %d: unsupported\n", rank);
        }
        MPI_Comm_free(&inter);
        return MPI_Finalize();
    }

run: |
  mpicc shrink.c -o shrink
  mpirun -n 2 ./shrink

symptom:
  stdout: {lines: ["rank 0: unsupported", "rank 1: unsupported"]}
expect:
  stdout: {lines: ["rank 0 sees 1 other", "rank 1 sees 1 other"]}
