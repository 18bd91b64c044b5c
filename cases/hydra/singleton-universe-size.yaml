# A singleton starts mpiexec to answer the question, with an option that Hydra did not have.
title: A singleton that asks for MPI_UNIVERSE_SIZE hangs
issue: https://github.com/pmodels/mpich/issues/1074
affected: {mpich: "<4.1"}
requires:
  release: {mpich: ">=3.2"}

timeout: 10

files:
  universe.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int *size, known;
        MPI_Init(&argc, &argv);
        MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &size, &known);
        puts("answered");
        return MPI_Finalize();
    }

run: |
  mpicc universe.c -o universe
  ./universe

symptom:
  hang: true
  stderr: {contains: "unrecognized argument pmi_args"}
expect:
  stdout: {lines: [answered]}
