# Every predefined operation was taken to commute (fix bccefdce80).
title: MPI_Op_commutative says that MPI_REPLACE commutes
issue: https://github.com/pmodels/mpich/issues/5116
affected: {mpich: "<3.4.2"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  commutes.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int commutes;
        MPI_Init(&argc, &argv);
        MPI_Op_commutative(MPI_REPLACE, &commutes);
        printf("MPI_REPLACE commutes: %s\n", commutes ? "yes" : "no");
        return MPI_Finalize();
    }

run: |
  mpicc commutes.c -o commutes
  mpiexec -n 1 ./commutes

symptom:
  stdout: {lines: ["MPI_REPLACE commutes: yes"]}
expect:
  stdout: {lines: ["MPI_REPLACE commutes: no"]}
