/* mpibed's stand-in for connectivity_c, of Open MPI's examples: each pair of ranks swaps a message. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int rank, ranks, length, answer;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Get_processor_name(host, &length);
    int verbose = argc > 1 && strcmp(argv[1], "-v") == 0;

    for (int lower = 0; lower < rank; lower++) {
        MPI_Recv(&answer, 1, MPI_INT, lower, lower, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&rank, 1, MPI_INT, lower, rank, MPI_COMM_WORLD);
    }
    for (int higher = rank + 1; higher < ranks; higher++) {
        if (verbose) printf("checking connection between rank %d on %s and rank %-4d\n", rank, host, higher);
        MPI_Send(&rank, 1, MPI_INT, higher, rank, MPI_COMM_WORLD);
        MPI_Recv(&answer, 1, MPI_INT, higher, higher, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("Connectivity test on %d processes PASSED.\n", ranks);
    MPI_Finalize();
    return 0;
}
