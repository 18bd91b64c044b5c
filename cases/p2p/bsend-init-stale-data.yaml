# After a buffered send, the request's convertor pointed at the copy in the attached buffer. The next
# MPI_Start only rewound it (fix 78bfdae69).
title: A persistent buffered send sends its first message again
issue: https://github.com/open-mpi/ompi/pull/14210
affected: "<5.0.11"
defect: bsend-restarts-from-copy

files:
  bsend.c: |
    #include <mpi.h>
    #include <stdio.h>

    #define COUNT 4096 /* too many to send eagerly */

    int main(int argc, char **argv)
    {
        static int data[COUNT];
        static char space[4 * sizeof data];
        int rank;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Buffer_attach(space, sizeof space);
        if (rank == 0)
            MPI_Bsend_init(data, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        else
            MPI_Recv_init(data, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        for (int round = 1; round <= 2; round++) {
            data[COUNT / 2] = rank == 0 ? round : -1;
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            if (rank == 1)
                printf("round %d brought %d\n", round, data[COUNT / 2]);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Request_free(&request);
        return MPI_Finalize();
    }

run: |
  mpicc bsend.c -o bsend
  mpirun -n 2 ./bsend

symptom:
  stdout: {lines: ["round 1 brought 1", "round 2 brought 1"]}
expect:
  stdout: {lines: ["round 1 brought 1", "round 2 brought 2"]}
