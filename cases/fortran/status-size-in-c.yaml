# mpi.h defined the constant as a macro that only Open MPI's own build knew (fix 8c91e0d75).
title: A C program that uses MPI_F_STATUS_SIZE does not compile
issue: https://github.com/open-mpi/ompi/pull/11862
affected: ">=4.1.5,<4.1.6"
requires:
  release: ">=4.1.5"

files:
  convert.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        MPI_Fint converted[MPI_F_STATUS_SIZE];
        MPI_Status status = {0};
        MPI_Init(&argc, &argv);
        status.MPI_TAG = 5;
        MPI_Status_c2f(&status, converted);
        printf("tag %d\n", converted[MPI_F_TAG]);
        return MPI_Finalize();
    }

run: mpicc convert.c -o convert && mpirun -n 1 ./convert

symptom:
  stderr: {matches: "OMPI_FORTRAN_STATUS_SIZE.* undeclared|undeclared identifier .OMPI_FORTRAN_STATUS_SIZE"}
expect:
  stdout: {lines: ["tag 5"]}
