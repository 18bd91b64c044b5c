# After the change to internal datatypes, the test for a long double no longer matched (fix 811658a24).
title: MPI_Pack_external does not convert a long double to quadruple precision
issue: https://github.com/pmodels/mpich/pull/7788
affected: {mpich: ">=5.0.0,<5.0.2"}
requires:
  target: real
  release: {mpich: ">=4.1"}  # older releases never converted it

files:
  quad.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        static long double value = 1.5L;
        unsigned char packed[16];
        MPI_Aint end = 0;
        MPI_Init(&argc, &argv);
        MPI_Pack_external("external32", &value, 1, MPI_LONG_DOUBLE, packed, sizeof packed, &end);
        for (int i = 0; i < end; i++)
            printf("%02x", packed[i]);
        puts("");
        return MPI_Finalize();
    }

run: |
  mpicc quad.c -o quad
  mpiexec -n 1 ./quad

symptom:
  stdout: {lines: ["0000000000003fffc000000000000000"]}
expect:
  stdout: {lines: ["3fff8000000000000000000000000000"]}
