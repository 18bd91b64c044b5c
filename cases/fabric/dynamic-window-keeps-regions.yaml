# A region that is attached below another takes over that one's count of uses, so detaching it frees no place.
title: On InfiniBand, a dynamic window runs out of room for regions that were all detached
issue: https://github.com/open-mpi/ompi/pull/13091
affected: "<5.0.8"
requires:
  target: real
  components: [osc/ucx]

cluster:
  nodes: 2
  nics:
    eth0: {}
    ib0: {kind: infiniband}

files:
  attach.c: |
    #include <mpi.h>
    #include <stdio.h>

    enum { REGIONS = 200, BYTES = 4096 };

    int main(void)
    {
        static char memory[2 * REGIONS + 1][BYTES];
        int done = 0;
        MPI_Win window;
        MPI_Init(NULL, NULL);
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
        MPI_Win_attach(window, memory[2 * REGIONS], BYTES);
        while (done < REGIONS && MPI_Win_attach(window, memory[2 * done], BYTES) == MPI_SUCCESS)
            MPI_Win_detach(window, memory[2 * done++]);
        puts(done == REGIONS ? "all attached" : "attach refused");
        fflush(stdout);
        MPI_Win_detach(window, memory[2 * REGIONS]);
        MPI_Win_free(&window);
        return MPI_Finalize();
    }

run: mpicc attach.c -o attach && mpirun --host n1,n2 ./attach

symptom:
  stdout: {contains: attach refused}
expect:
  stdout: {contains: all attached, lacks: attach refused}
  ranks:
    all: {windows: [ucx]}
