# The receiver took the sender's count of items for a count of its own datatype (fix 725190ca0).
title: Partitioned data lands in the wrong place when the two sides use different datatypes
issue: https://github.com/open-mpi/ompi/pull/12730
affected: ">=5.0.0,<5.0.11"
requires:
  release: ">=5.0"

files:
  parts.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, data[8] = {0};
        MPI_Datatype pair;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        if (rank == 0) {
            for (int i = 0; i < 4; i++)
                data[i] = i + 1;
            MPI_Psend_init(data, 2, 2, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
            MPI_Start(&request);
            MPI_Pready_range(0, 1, request);
        } else {
            MPI_Precv_init(data, 2, 1, pair, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
            MPI_Start(&request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == 1)
            printf("%d %d %d %d, and beyond %d %d\n", data[0], data[1], data[2], data[3], data[4], data[5]);
        MPI_Request_free(&request);
        MPI_Type_free(&pair);
        return MPI_Finalize();
    }

run: |
  mpicc parts.c -o parts
  mpirun -n 2 ./parts

symptom:
  stdout: {lines: ["1 2 0 0, and beyond 3 4"]}
expect:
  stdout: {lines: ["1 2 3 4, and beyond 0 0"]}
