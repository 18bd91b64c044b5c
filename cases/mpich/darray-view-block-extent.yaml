# ROMIO did not resize the type of a dimension in blocks to that dimension's length before it built the next
# on it (fix 9df9a1546).
title: A darray file view picks the wrong items for a cyclic and a block dimension
issue: https://github.com/pmodels/mpich/pull/4943
affected: {mpich: "<3.4.2"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  darray.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int sizes[2] = {6, 4}, arguments[2] = {2, 2}, grid[2] = {2, 2}, matrix[24], picked[8];
        int kinds[2] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
        MPI_Datatype part;
        MPI_File file;
        MPI_Init(&argc, &argv);
        for (int i = 0; i < 24; i++)
            matrix[i] = i;
        MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
        MPI_File_write(file, matrix, 24, MPI_INT, MPI_STATUS_IGNORE);
        MPI_Type_create_darray(4, 0, 2, sizes, kinds, arguments, grid, MPI_ORDER_C, MPI_INT, &part);
        MPI_Type_commit(&part);
        MPI_File_set_view(file, 0, MPI_INT, part, "native", MPI_INFO_NULL);
        MPI_File_read(file, picked, 8, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 0; i < 8; i++)
            printf("%d%c", picked[i], i < 7 ? ' ' : '\n');
        MPI_File_close(&file);
        MPI_Type_free(&part);
        return MPI_Finalize();
    }

run: |
  mpicc darray.c -o darray
  mpiexec -n 1 ./darray

symptom:
  stdout: {lines: ["0 1 2 3 16 17 18 19"]}
expect:
  stdout: {lines: ["0 1 4 5 16 17 20 21"]}
