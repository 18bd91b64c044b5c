# osc/sm gave a rank that asked for no bytes a null address, though the parts of the window must be contiguous
# (fix 08da2f5ea).
title: MPI_Win_allocate_shared gives no address to a rank with no memory
issue: https://github.com/open-mpi/ompi/pull/7438
affected: "<4.0.3"
defect: empty-part-has-no-base
requires:
  components: [osc/sm]

files:
  shared.c: |
    #include <mpi.h>
    #include <stdio.h>

    int main(int argc, char **argv)
    {
        int rank, unit;
        char *own, *first;
        MPI_Aint size;
        MPI_Win window;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Win_allocate_shared(rank == 0 ? 64 : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
        MPI_Win_shared_query(window, 0, &size, &unit, &first);
        if (rank == 1)
            puts(own == first + size ? "follows rank 0's part" : own ? "elsewhere" : "null");
        MPI_Win_free(&window);
        return MPI_Finalize();
    }

run: |
  mpicc shared.c -o shared
  mpirun -n 2 ./shared

symptom:
  stdout: {lines: ["null"]}
expect:
  stdout: {lines: ["follows rank 0's part"]}
