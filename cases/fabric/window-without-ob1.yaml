# Only pml/ob1 started the BTLs, and osc/rdma cannot work without them.
title: With --mca pml cm, as is usual on EFA, no window can be made
issue: https://github.com/open-mpi/ompi/pull/13319
affected: ">=5.0.0,<5.0.9"
requires:
  target: real
  release: ">=5.0"
  components: [mtl/ofi, osc/rdma]

cluster:
  nodes: 2
  nics:
    eth0: {}
    efa_0: {kind: efa}

files:
  window.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(void)
    {
        int cell = 0;
        MPI_Win window;
        MPI_Init(NULL, NULL);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        int error = MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        puts(error ? "no window" : "window made");
        if (!error)
            MPI_Win_free(&window);
        return MPI_Finalize();
    }

run: mpicc window.c -o window && mpirun --host n1,n2 --mca pml cm ./window

symptom:
  stdout: {lines: [no window, no window]}
expect:
  stdout: {lines: [window made, window made]}
  ranks:
    all: {pml: cm, mtl: ofi, windows: [rdma]}
