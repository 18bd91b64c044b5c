# Rank 0 reads the whole file, rank 1 reads two cells from its middle, and rank 2 reads nothing.
title: A collective read drops values when another rank's range is nested in it
issue: https://github.com/open-mpi/ompi/issues/10546
affected: ">=4.1.0,<4.1.5"
defect: sieve-ends-at-last-piece
series: "4.1"

files:
  nested.c: |
    #include <mpi.h>
    #include <stdio.h>
    int main(int argc, char **argv) {
      int me, cells[8], got[8], wrong = 0;
      MPI_File f; MPI_Datatype two;
      MPI_Init(&argc, &argv);
      MPI_Comm_rank(MPI_COMM_WORLD, &me);
      for (int i = 0; i < 8; i++) { cells[i] = 700 + i; got[i] = -1; }
      MPI_File_open(MPI_COMM_WORLD, "cells.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &f);
      MPI_File_write_at_all(f, 0, cells, me == 0 ? 8 : 0, MPI_INT, MPI_STATUS_IGNORE);
      MPI_File_close(&f);
      MPI_File_open(MPI_COMM_WORLD, "cells.bin", MPI_MODE_RDONLY, MPI_INFO_NULL, &f);
      MPI_Type_create_indexed_block(2, 1, (int[]){2, 5}, MPI_INT, &two);
      MPI_Type_commit(&two);
      MPI_File_set_view(f, 0, MPI_BYTE, me == 1 ? two : MPI_BYTE, "native", MPI_INFO_NULL);
      MPI_File_read_at_all(f, 0, got, me == 0 ? 8 : me == 1 ? 2 : 0, MPI_INT, MPI_STATUS_IGNORE);
      if (me == 0) {
        for (int i = 0; i < 8; i++) wrong += got[i] != cells[i];
        printf("rank 0: %d of 8 cells are wrong\n", wrong);
      }
      MPI_File_close(&f);
      MPI_Finalize();
    }

run: |
  mpicc nested.c -o nested
  mpirun -n 3 ./nested

symptom:
  stdout: {lines: ["rank 0: 2 of 8 cells are wrong"]}
expect:
  stdout: {lines: ["rank 0: 0 of 8 cells are wrong"]}
