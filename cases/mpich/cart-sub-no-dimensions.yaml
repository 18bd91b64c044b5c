# It made one grid of no dimensions for the whole communicator, where each rank should get its own (fix
# ba620649d).
title: MPI_Cart_sub that keeps no dimension gives MPI_COMM_NULL to all but rank 0
issue: https://github.com/pmodels/mpich/pull/7837
affected: {mpich: "<5.0.2"}
requires:
  target: real
  release: {mpich: ">=3.2"}

files:
  point.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, size, dims[1] = {2}, no[1] = {0};
        MPI_Comm line, point;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Cart_create(MPI_COMM_WORLD, 1, dims, no, 0, &line);
        MPI_Cart_sub(line, no, &point);
        if (point == MPI_COMM_NULL) {
            printf("rank %d: MPI_COMM_NULL\n", rank);
        } else {
            MPI_Comm_size(point, &size);
            printf("rank %d: size %d\n", rank, size);
        }
        return MPI_Finalize();
    }

run: |
  mpicc point.c -o point
  mpiexec -n 2 ./point

symptom:
  stdout: {lines: ["rank 0: size 1", "rank 1: MPI_COMM_NULL"]}
expect:
  stdout: {lines: ["rank 0: size 1", "rank 1: size 1"]}
