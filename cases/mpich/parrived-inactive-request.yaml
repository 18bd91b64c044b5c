# The argument check refused a request that had not been started (fix 37a7068d5d).
title: MPI_Parrived rejects an inactive request
issue: https://github.com/pmodels/mpich/issues/6361
affected: {mpich: ">=4.1,<4.1.2"}
requires:
  target: real
  release: {mpich: ">=4.1"}  # 4.0 crashes in this program for another reason

files:
  parrived.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, values[2] = {0}, arrived = 0;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (rank == 0)
            MPI_Psend_init(values, 2, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        else
            MPI_Precv_init(values, 2, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        if (rank == 0)
            MPI_Pready_range(0, 1, request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == 1) {
            MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
            MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
            int error = MPI_Parrived(request, 0, &arrived);
            puts(error ? "rejected" : arrived ? "arrived" : "not arrived");
        }
        MPI_Request_free(&request);
        return MPI_Finalize();
    }

run: |
  mpicc parrived.c -o parrived
  mpiexec -n 2 ./parrived

symptom:
  stdout: {lines: [rejected]}
expect:
  stdout: {lines: [arrived]}
