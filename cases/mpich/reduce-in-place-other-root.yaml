# The reduction within a node read from MPI_IN_PLACE as if it were an address (fix 69697f2b58).
title: MPI_Reduce crashes with MPI_IN_PLACE at a root other than rank 0
issue: https://github.com/pmodels/mpich/issues/6540
affected: {mpich: ">=4.1,<4.1.2"}
requires:
  target: real
  release: {openmpi: ">=3.1", mpich: ">=4.1"}  # on 4.0.2 Debian's build crashes, and conda-forge's does not
cluster: {nodes: 2}

files:
  reduce.c: |
    #include <mpi.h>
    #include <stdio.h>

    enum { ROOT = 1, COUNT = 4096 };

    int main(int argc, char **argv)
    {
        static int values[COUNT];
        int rank;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        values[COUNT - 1] = rank + 1;
        MPI_Reduce(rank == ROOT ? MPI_IN_PLACE : values, values, COUNT, MPI_INT, MPI_SUM, ROOT, MPI_COMM_WORLD);
        if (rank == ROOT)
            printf("sum %d\n", values[COUNT - 1]);
        return MPI_Finalize();
    }

run: |
  mpicc reduce.c -o reduce
  mpiexec -host n1:2,n2:1 -n 3 ./reduce

symptom:
  signal: SIGSEGV
expect:
  stdout: {lines: ["sum 6"]}
