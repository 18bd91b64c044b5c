# The linear algorithm skipped a peer by its count, not by its bytes. So items of an empty datatype went out
# as a message that no receive took, until the next call (fix ec4223666).
title: MPI_Alltoallv with an empty datatype spoils the next one
issue: https://github.com/open-mpi/ompi/pull/12198
affected: ">=4.1.6,<5.0.3"
defect: alltoallv-skips-by-count

files:
  empty.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, sent[2] = {7, 7}, received[2] = {-1, -1};
        int ones[2] = {1, 1}, zeros[2] = {0, 0}, offsets[2] = {0, 1};
        MPI_Datatype empty;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Type_contiguous(0, MPI_INT, &empty);
        MPI_Type_commit(&empty);
        MPI_Alltoallv(sent, ones, offsets, empty, received, zeros, offsets, MPI_INT, MPI_COMM_WORLD);
        MPI_Alltoallv(sent, ones, offsets, MPI_INT, received, ones, offsets, MPI_INT, MPI_COMM_WORLD);
        printf("rank %d got %d\n", rank, received[1 - rank]);
        MPI_Type_free(&empty);
        return MPI_Finalize();
    }

run: |
  mpicc empty.c -o empty
  mpirun -n 2 --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_alltoallv_algorithm 1 ./empty

symptom:
  stdout: {lines: ["rank 0 got -1", "rank 1 got -1"]}
expect:
  stdout: {lines: ["rank 0 got 7", "rank 1 got 7"]}
