# The count was taken for one of whole datatypes, not of basic elements (fix 73e55f541).
title: MPI_Get_elements does not return what MPI_Status_set_elements set
issue: https://github.com/pmodels/mpich/pull/7789
affected: {mpich: "<5.0.2"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  elements.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int elements;
        MPI_Datatype triple;
        MPI_Status status = {0};
        MPI_Init(&argc, &argv);
        MPI_Type_contiguous(3, MPI_INT, &triple);
        MPI_Type_commit(&triple);
        MPI_Status_set_elements(&status, triple, 6);
        MPI_Get_elements(&status, triple, &elements);
        printf("%d elements\n", elements);
        MPI_Type_free(&triple);
        return MPI_Finalize();
    }

run: |
  mpicc elements.c -o elements
  mpiexec -n 1 ./elements

symptom:
  stdout: {lines: ["18 elements"]}
expect:
  stdout: {lines: ["6 elements"]}
