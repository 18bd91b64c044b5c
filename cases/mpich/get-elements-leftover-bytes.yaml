# The count was rounded down when the received bytes ended in the middle of an element (fix 934ed12ddc).
title: MPI_Get_elements counts a message that does not fit the datatype
issue: https://github.com/pmodels/mpich/issues/2715
affected: {mpich: "<4.0.3"}
requires: {target: real}

files:
  elements.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        char sent[6] = "hello", got[8];
        int count;
        MPI_Status status;
        MPI_Datatype pair;
        MPI_Init(&argc, &argv);
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        MPI_Sendrecv(sent, 6, MPI_BYTE, 0, 0, got, 8, MPI_BYTE, 0, 0, MPI_COMM_SELF, &status);
        MPI_Get_elements(&status, pair, &count);
        if (count == MPI_UNDEFINED)
            puts("6 bytes as a pair of ints: undefined");
        else
            printf("6 bytes as a pair of ints: %d\n", count);
        MPI_Type_free(&pair);
        return MPI_Finalize();
    }

run: |
  mpicc elements.c -o elements
  mpiexec -n 1 ./elements

symptom:
  stdout: {lines: ["6 bytes as a pair of ints: 1"]}
expect:
  stdout: {lines: ["6 bytes as a pair of ints: undefined"]}
