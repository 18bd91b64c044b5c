# With no_locks, osc/ucx sets up no table of locks, yet an accumulate looks in it.
title: On InfiniBand, MPI_Accumulate crashes in a window that promises no locks
issue: https://github.com/open-mpi/ompi/pull/13135
affected: ">=5.0.0,<5.0.8"
requires:
  target: real
  components: [osc/ucx]

cluster:
  nodes: 2
  nics:
    eth0: {}
    ib0: {kind: infiniband}

files:
  sum.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(void)
    {
        int rank, total = 0, one = 1;
        MPI_Info info;
        MPI_Win window;
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Info_create(&info);
        MPI_Info_set(info, "no_locks", "true");
        MPI_Win_create(&total, sizeof total, sizeof total, info, MPI_COMM_WORLD, &window);
        MPI_Win_fence(0, window);
        MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_fence(0, window);
        if (rank == 0)
            printf("total %d\n", total);
        MPI_Win_free(&window);
        MPI_Info_free(&info);
        return MPI_Finalize();
    }

run: mpicc sum.c -o sum && mpirun --host n1,n2 ./sum

symptom:
  signal: SIGFPE
expect:
  stdout: {contains: total 2}
  ranks:
    all: {windows: [ucx]}
