# pml/cm packs the buffer for the first start alone. p2p/bsend-init-stale-data is the same fault in pml/ob1.
title: On EFA, a persistent buffered send sends its first message again
issue: https://github.com/open-mpi/ompi/commit/b124df402a
affected: "<5.0.11"
requires:
  target: real
  components: [mtl/ofi]

cluster:
  nodes: 2
  nics:
    eth0: {}
    efa_0: {kind: efa}

files:
  again.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(void)
    {
        static char room[1 << 16];
        int rank, size;
        char letter;
        void *detached;
        MPI_Request request;
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Buffer_attach(room, sizeof room);
        if (rank == 0)
            MPI_Bsend_init(&letter, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
        else
            MPI_Recv_init(&letter, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
        for (int round = 0; round < 2; round++) {
            letter = rank == 0 ? 'a' + round : '?';
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            if (rank == 1)
                printf("round %d got %s\n", round, letter == 'a' + round ? "its letter" : "another");
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Request_free(&request);
        MPI_Buffer_detach(&detached, &size);
        return MPI_Finalize();
    }

run: mpicc again.c -o again && mpirun --host n1,n2 ./again

symptom:
  stdout: {contains: round 1 got another}
  ranks:
    all: {pml: cm}
expect:
  stdout: {lines: [round 0 got its letter, round 1 got its letter]}
  ranks:
    all: {pml: cm}
