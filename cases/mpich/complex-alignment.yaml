# The alignment of a basic type was taken to be its size, which is twice too much for a complex one (fix
# 6bed87146b).
title: A struct with an array of complex numbers gets too long an extent
issue: https://github.com/pmodels/mpich/issues/3174
affected: {mpich: "<4.0"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  record.c: |
    #include <mpi.h>
    #include <stddef.h>
    #include <stdio.h>

    struct record {
        float _Complex values[2];
        int flag;
    };

    int main(int argc, char **argv)
    {
        int lengths[2] = {1, 1};
        MPI_Aint offsets[2] = {offsetof(struct record, values), offsetof(struct record, flag)}, lb, extent;
        MPI_Datatype members[2] = {MPI_DATATYPE_NULL, MPI_INT}, type;
        MPI_Init(&argc, &argv);
        MPI_Type_contiguous(2, MPI_C_FLOAT_COMPLEX, &members[0]);
        MPI_Type_create_struct(2, lengths, offsets, members, &type);
        MPI_Type_get_extent(type, &lb, &extent);
        printf("sizeof %d, extent %d\n", (int)sizeof(struct record), (int)extent);
        MPI_Type_free(&type);
        MPI_Type_free(&members[0]);
        return MPI_Finalize();
    }

run: |
  mpicc record.c -o record
  mpiexec -n 1 ./record

symptom:
  stdout: {lines: ["sizeof 20, extent 24"]}
expect:
  stdout: {lines: ["sizeof 20, extent 20"]}
