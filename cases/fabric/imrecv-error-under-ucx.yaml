# pml/ucx leaves the communicator out of the request, and the error handler is looked up there.
title: On InfiniBand, waiting for a truncated MPI_Imrecv crashes
issue: https://github.com/open-mpi/ompi/pull/13627
affected: "<5.0.10"
requires:
  target: real
  components: [pml/ucx]

cluster:
  nodes: 2
  nics:
    eth0: {}
    ib0: {kind: infiniband}

files:
  short.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(void)
    {
        int rank, class, values[2] = {1, 2};
        MPI_Message message;
        MPI_Request request;
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        if (rank == 0) {
            MPI_Send(values, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Mprobe(0, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
            MPI_Imrecv(values, 1, MPI_INT, &message, &request);
            MPI_Error_class(MPI_Wait(&request, MPI_STATUS_IGNORE), &class);
            puts(class == MPI_ERR_TRUNCATE ? "truncated" : "not truncated");
        }
        return MPI_Finalize();
    }

run: mpicc short.c -o short && mpirun --host n1,n2 ./short

symptom:
  signal: SIGSEGV
expect:
  stdout: {matches: ^truncated$}
  ranks:
    all: {pml: ucx}
