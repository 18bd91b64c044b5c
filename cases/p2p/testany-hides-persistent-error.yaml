# MPI_Testany made a persistent request inactive and returned before it looked at its error (fix 1054b5977).
title: MPI_Testany reports success for a persistent receive that was truncated
issue: https://github.com/open-mpi/ompi/issues/13432
affected: "<5.0.10"
defect: testany-skips-persistent-error

files:
  testany.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, data[2] = {1, 2}, index, done = 0, code = MPI_SUCCESS, class;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (rank == 0) {
            MPI_Send(data, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv_init(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
            MPI_Start(&request);
            while (!done && code == MPI_SUCCESS)
                code = MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
            MPI_Error_class(code, &class);
            puts(class == MPI_SUCCESS ? "MPI_SUCCESS" : class == MPI_ERR_TRUNCATE ? "MPI_ERR_TRUNCATE" : "other");
            MPI_Request_free(&request);
        }
        return MPI_Finalize();
    }

run: |
  mpicc testany.c -o testany
  mpirun -n 2 ./testany

symptom:
  stdout: {lines: ["MPI_SUCCESS"]}
expect:
  stdout: {lines: ["MPI_ERR_TRUNCATE"]}
