# The check that the root's two buffers differ did not spare a count of 0, where both may be null (fix
# 97a74afc2).
title: MPI_Reduce of no items rejects null buffers
issue: https://github.com/open-mpi/ompi/pull/9227
affected: "<4.1.2"
defect: reduce-compares-empty-buffers
series: "4.1"

files:
  nothing.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        MPI_Init(&argc, &argv);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        int code = MPI_Reduce(NULL, NULL, 0, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
        puts(code == MPI_SUCCESS ? "MPI_SUCCESS" : code == MPI_ERR_ARG ? "MPI_ERR_ARG" : "other");
        return MPI_Finalize();
    }

run: |
  mpicc nothing.c -o nothing
  mpirun -n 1 ./nothing

symptom:
  stdout: {lines: ["MPI_ERR_ARG"]}
expect:
  stdout: {lines: ["MPI_SUCCESS"]}
