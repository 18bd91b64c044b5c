# Where statuses are wanted, the test of each request's error was inverted (fix 96cda3cdc).
title: MPI_Testall reports success for a receive that was truncated
issue: https://github.com/open-mpi/ompi/issues/13967
affected: ">=5.0.10,<5.0.11"
defect: testall-inverts-errors

files:
  testall.c: |
    #include <mpi.h>
    #include <stdio.h>

    static const char *name(int code)
    {
        int class;
        MPI_Error_class(code, &class);
        switch (class) {
        case MPI_SUCCESS: return "MPI_SUCCESS";
        case MPI_ERR_IN_STATUS: return "MPI_ERR_IN_STATUS";
        case MPI_ERR_TRUNCATE: return "MPI_ERR_TRUNCATE";
        default: return "other";
        }
    }

    int main(int argc, char **argv)
    {
        int rank, data[2] = {1, 2}, done = 0, code = MPI_SUCCESS;
        MPI_Request request;
        MPI_Status status;
        MPI_Init(&argc, &argv);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (rank == 0) {
            MPI_Send(data, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
            while (!done && code == MPI_SUCCESS)
                code = MPI_Testall(1, &request, &done, &status);
            printf("returned %s, status has %s\n", name(code), name(status.MPI_ERROR));
        }
        return MPI_Finalize();
    }

run: |
  mpicc testall.c -o testall
  mpirun -n 2 ./testall

symptom:
  stdout: {lines: ["returned MPI_SUCCESS, status has MPI_ERR_TRUNCATE"]}
expect:
  stdout: {lines: ["returned MPI_ERR_IN_STATUS, status has MPI_ERR_TRUNCATE"]}
